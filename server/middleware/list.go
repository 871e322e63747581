package middleware

import (
	"bytes"
	"context"
	"log/slog"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/mcp"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
)

const (
	whole    = pb.HttpResponseBodyMode_HTTP_RESPONSE_BODY_MODE_WHOLE_BODY_BYTES
	streamed = pb.HttpResponseBodyMode_HTTP_RESPONSE_BODY_MODE_STREAM_BYTES

	maxStreamUnitBytes = 64 << 10
)

// listFilter hides tools in the units of one response. Where OpenShell's rules keep
// it from a list, the list passes: blocking it would cut agents off from servers in
// common use, and a call of a tool is decided whether or not the tool was listed.
type listFilter struct {
	service *Service
	request pipeline.Request
	mode    pb.HttpResponseBodyMode
	// limit is the size of the largest replacement.
	limit int
	// events is nil for a JSON body.
	events *eventEdges
}

// filterFor returns nil for a response that holds no list, or cannot be filtered.
func (s *Service) filterFor(request pipeline.Request, head *pb.HttpResponsePreflight) *listFilter {
	asked := s.questions.recall(&request)
	if asked == forOther || head.GetStatusCode() != http.StatusOK {
		return nil
	}
	if server := s.desk.ServerOf(&request); server == nil || server.Kind != bundle.ServerMCP {
		return nil
	}
	request.Headers = nil // the call's own memory
	f := &listFilter{service: s, request: request, limit: int(min(head.GetMaxPayloadBytes(), pipeline.MaxBodyBytes))}
	var modes []pb.HttpResponseBodyMode
	switch mediaType := mediaTypeOf(head.GetHeaders()); {
	case mediaType == mcp.EventStream && asked == forList:
		f.events, modes = new(eventEdges), append(modes, whole, streamed)
	case mediaType == mcp.EventStream:
		// Only the stream that answers a listing is sure to end without the client's help.
		f.events, modes = new(eventEdges), append(modes, streamed)
	case mediaType == "application/json" && strings.EqualFold(request.Method, http.MethodPost):
		modes = append(modes, whole)
	}
	for _, f.mode = range modes {
		if slices.Contains(head.GetPermittedBodyModes(), f.mode) {
			if f.mode == streamed {
				f.limit = min(f.limit, maxStreamUnitBytes)
			}
			return f
		}
	}
	if asked == forList {
		f.warn("OpenShell does not show its body, which may be compressed, too large or marked no-transform")
	}
	return nil
}

func mediaTypeOf(headers []*pb.HttpHeader) (mediaType string) {
	for _, header := range headers {
		if strings.EqualFold(header.GetName(), "content-type") {
			mediaType, _, _ = mime.ParseMediaType(header.GetValue()) // a bad parameter leaves the type
		}
	}
	return mediaType
}

// edit returns a unit's replacement, if it needs one.
func (f *listFilter) edit(ctx context.Context, unit *pb.HttpResponseBodyUnit) (edited []byte, changed bool) {
	shows := f.service.desk.Lister(ctx, &f.request)
	filter := func(message string) (string, bool) { return mcp.FilterList(message, shows) }
	data := unit.GetData()
	if f.events == nil {
		text, _ := filter(string(data))
		edited = []byte(text)
	} else {
		edited = f.events.edit(data, f.mode == whole || unit.GetEndOfStream(), filter)
	}
	if changed = !bytes.Equal(edited, data); changed && len(edited) > f.limit {
		f.warn("the filtered list is over OpenShell's limit")
		return nil, false
	}
	return edited, changed
}

func (f *listFilter) warn(why string) {
	f.service.listWarnings.Do(func() {
		slog.Warn("a list of tools went unfiltered; calls are still decided", "host", f.request.Host, "why", why)
	})
}

// eventEdges finds the events of a stream that lie within one unit. Only those can
// be edited, since no byte may be kept back for the next.
type eventEdges struct {
	inLine, afterCR bool
	// inData says that the present event may have begun its data.
	inData bool
}

// edit applies filter to the events that begin and end in the stream's next unit.
func (e *eventEdges) edit(unit []byte, isLast bool, filter func(string) (string, bool)) []byte {
	first, last := -1, -1
	for i := 0; ; i++ {
		if !e.inLine && !e.inData {
			if last = i; first < 0 {
				first = i
			}
		}
		if i == len(unit) {
			break
		}
		e.step(unit[i])
	}
	if first < 0 {
		return unit
	}
	if isLast {
		last = len(unit)
	}
	events := mcp.EventFilter{Edit: filter, Limit: len(unit)}
	edited, _ := events.Push(slices.Clone(unit[:first]), unit[first:last]) // no event can pass that limit
	return append(events.End(edited), unit[last:]...)
}

func (e *eventEdges) step(c byte) {
	switch {
	case c == '\n' && e.afterCR:
	case c == '\n' || c == '\r':
		e.inLine, e.inData = false, e.inData && e.inLine
	case !e.inLine:
		// These begin a comment and the fields event, id and retry.
		e.inLine, e.inData = true, e.inData || strings.IndexByte(":eir", c) < 0
	}
	e.afterCR = c == '\r'
}
