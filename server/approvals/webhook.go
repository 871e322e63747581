package approvals

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/bytedance/sonic"
	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/approval"
)

const (
	webhookBacklog  = 1024
	webhookSenders  = 4
	webhookAttempts = 5
	webhookTimeout  = 5 * time.Second
	// firstBackoff doubles with each failure.
	firstBackoff = time.Second
)

// Webhook posts each new approval to a URL. A slow receiver delays no decision.
type Webhook struct {
	url      string
	http     fasthttp.Client
	backlog  chan View
	warnings rate.Sometimes
}

// NewWebhook returns a webhook that sends nothing until it is Run.
func NewWebhook(url string) (*Webhook, error) {
	if err := checkURL(url); err != nil {
		return nil, fmt.Errorf("approval webhook: %w", err)
	}
	return &Webhook{
		url: url, backlog: make(chan View, webhookBacklog), warnings: rate.Sometimes{Interval: 10 * time.Second},
		http: fasthttp.Client{Name: "sluice", DialDualStack: true, DisablePathNormalizing: true, MaxResponseBodySize: 1 << 20},
	}, nil
}

// Announce queues an approval, without its arguments, body or query. It never blocks.
func (w *Webhook) Announce(a approval.Approval) {
	a.Payload = nil
	a.URL, _, _ = strings.Cut(a.URL, "?")
	select {
	case w.backlog <- viewOf(a):
	default:
		w.warn(a.ID, "its backlog is full")
	}
}

// Run sends what is announced until ctx ends.
func (w *Webhook) Run(ctx context.Context) {
	var senders sync.WaitGroup
	for range webhookSenders {
		senders.Go(func() {
			for ctx.Err() == nil {
				select {
				case view := <-w.backlog:
					if err := w.deliver(ctx, view); err != nil {
						w.warn(view.ID, err.Error())
					}
				case <-ctx.Done():
				}
			}
		})
	}
	senders.Wait()
	w.http.CloseIdleConnections()
}

func (w *Webhook) deliver(ctx context.Context, view View) error {
	body, err := sonic.ConfigStd.Marshal(view)
	if err != nil {
		return err
	}
	for attempt := range webhookAttempts - 1 {
		if err = w.post(body); err == nil {
			return nil
		}
		select {
		case <-time.After(firstBackoff << attempt):
		case <-ctx.Done():
			return err
		}
	}
	return w.post(body)
}

func (w *Webhook) post(body []byte) error {
	var (
		request  fasthttp.Request
		response fasthttp.Response
	)
	request.SetRequestURI(w.url)
	request.Header.SetMethod(fasthttp.MethodPost)
	request.Header.SetContentType("application/json")
	request.SetBodyRaw(body)
	err := w.http.DoTimeout(&request, &response, webhookTimeout)
	if err == nil && response.StatusCode()/100 != 2 {
		return fmt.Errorf("it answered %d", response.StatusCode())
	}
	return err
}

func (w *Webhook) warn(id, cause string) {
	w.warnings.Do(func() { slog.Warn("the webhook was not told of an approval", "id", id, "cause", cause) })
}
