package approvals

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/bytedance/sonic"
	"github.com/valyala/fasthttp"
)

const (
	clientTimeout = time.Minute
	maxAnswer     = 128 << 20
)

// Client calls the API as one person.
type Client struct {
	root, token string
	http        fasthttp.Client
}

// NewClient returns a client of the server whose HTTP listener is at serverURL.
func NewClient(serverURL, token string) (*Client, error) {
	if err := checkURL(serverURL); err != nil {
		return nil, err
	}
	return &Client{
		root: strings.TrimRight(serverURL, "/") + Path, token: strings.TrimSpace(token),
		http: fasthttp.Client{Name: "sluice", DialDualStack: true, DisablePathNormalizing: true, MaxResponseBodySize: maxAnswer},
	}, nil
}

// checkURL does not repeat the URL, which may hold a secret.
func checkURL(text string) error {
	if address, err := url.Parse(text); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New("the URL must be http://HOST… or https://HOST…")
	}
	return nil
}

// List returns every pending approval that the person sees, oldest first.
func (c *Client) List() ([]View, error) {
	views := []View{}
	for after := ""; ; {
		answer, err := c.call[page](fasthttp.MethodGet, "?after="+url.QueryEscape(after))
		if err != nil {
			return nil, err
		}
		if views, after = append(views, answer.Approvals...), answer.Next; after == "" {
			return views, nil
		}
	}
}

// Get returns one approval, with arguments or a body of any length.
func (c *Client) Get(id string) (View, error) { return c.one(fasthttp.MethodGet, id, "") }

// Approve gives an approval.
func (c *Client) Approve(id string) (View, error) { return c.one(fasthttp.MethodPost, id, "/approve") }

// Reject refuses an approval.
func (c *Client) Reject(id string) (View, error) { return c.one(fasthttp.MethodPost, id, "/reject") }

func (c *Client) one(method, id, verb string) (View, error) {
	// A server reads %2F as a slash, so escaping would not keep an id in its segment.
	if id = strings.TrimSpace(id); strings.Trim(id, ".") == "" || url.PathEscape(id) != id {
		return View{}, fmt.Errorf("%q is not an approval's id", id)
	}
	return c.call[View](method, "/"+id+verb)
}

func (c *Client) call[T View | page](method, path string) (answer T, err error) {
	var (
		request  fasthttp.Request
		response fasthttp.Response
		refusal  failure
	)
	request.SetRequestURI(c.root + path)
	request.Header.SetMethod(method)
	request.Header.Set(fasthttp.HeaderAuthorization, "Bearer "+c.token)
	if err := c.http.DoTimeout(&request, &response, clientTimeout); err != nil {
		return answer, fmt.Errorf("reach the server: %s", inert(err.Error()))
	}
	code, body := response.StatusCode(), response.Body()
	switch {
	case code == fasthttp.StatusOK && sonic.ConfigStd.Unmarshal(body, &answer) == nil:
		return answer, nil
	case sonic.ConfigStd.Unmarshal(body, &refusal) == nil && refusal.Reason != "":
		return answer, errors.New(inert(refusal.Reason))
	}
	return answer, fmt.Errorf("the answer (HTTP %d) is not from the approvals API\nhint: the URL is that of the server's --http-addr", code)
}
