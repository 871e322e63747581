package middleware

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

// response follows one response to a sandbox, to filter the tool lists in it. Each
// event borrows a call.
type response struct {
	service *Service
	peer
	// busy is held from an event's header to its answer.
	busy sync.Mutex

	// filter is nil until the preflight has been answered with a wish for the body.
	filter *listFilter
	// sequence is that of the latest unit.
	sequence uint64
}

// followResponse serves HttpResponsePreReturn.Evaluate.
func (s *Service) followResponse(_ any, stream grpc.ServerStream) error {
	r := &response{service: s, peer: peerOf(stream)}
	if err := r.handleEvent((*call).readFirst, r.preflight); err != nil || r.filter == nil {
		return outcome(err)
	}
	if r.filter.mode == streamed {
		defer context.AfterFunc(s.stopping, r.interrupt)()
	}
	for {
		size, err := r.frames.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = r.handleEvent(func(c *call) error {
				c.size = size
				return c.readHead()
			}, r.body)
		}
		if err != nil {
			return outcome(err)
		}
	}
}

// interrupt ends a stream of events, which might otherwise outlast a graceful stop.
func (r *response) interrupt() {
	r.busy.Lock()
	defer r.busy.Unlock()
	r.frames.Close(codes.Unavailable, "the server is stopping")
}

// responder works out the answer to an event.
type responder func(*call, *pb.HttpResponseEvent) (*pb.HttpResponseEventResult, error)

// handleEvent returns nil if the stream goes on. A refusal blocks the response.
func (r *response) handleEvent(readHead func(*call) error, respond responder) error {
	r.busy.Lock()
	defer r.busy.Unlock()
	c := r.service.begin(r.peer, nil)
	defer c.recycle()
	// A stalled event gets no answer: there is no request to deny.
	c.inResponse, c.answering = true, true

	var result *pb.HttpResponseEventResult
	event, err := r.receive(c, readHead)
	if err == nil {
		result, err = respond(c, event)
	}
	if code, refused := desk.CodeOf(err); refused {
		result, err = r.blocked(code), errEnded
	}
	if result == nil {
		return err
	}
	return cmp.Or(c.inTime(func(c *call) error { return c.stream.SendMsg(result) }), err)
}

func (r *response) receive(c *call, readHead func(*call) error) (*pb.HttpResponseEvent, error) {
	if err := c.inTime(readHead); err != nil {
		return nil, err
	}
	// The request has been admitted and has run, so only a large unit meets the pool.
	if !c.isWhole() {
		claimed := ""
		if r.filter != nil {
			claimed = r.filter.request.SandboxID
		}
		if err := c.receive(claimed); err != nil {
			return nil, err
		}
	}
	// This decoder copies, so that the filter can keep the strings.
	event := new(pb.HttpResponseEvent)
	kind, _ := peekEvent(*c.message)
	if kind != responseBodyEvent && c.size > maxEnvelopeBytes || shallow.Unmarshal(*c.message, event) != nil {
		return nil, desk.Refusal(pipeline.InvalidRequest)
	}
	return event, nil
}

// responseBodyEvent is the field of HttpResponseEvent that holds a unit.
const responseBodyEvent = 2

func (r *response) preflight(c *call, event *pb.HttpResponseEvent) (*pb.HttpResponseEventResult, error) {
	head := event.GetPreflight()
	switch {
	case event.GetSessionEnd() != nil:
		return nil, errEnded
	case head == nil:
		return nil, desk.Refusal(pipeline.InvalidRequest)
	}
	if err := c.attest(ToRequest(&pb.HttpRequestEvaluation{
		Phase: preCredentials, Context: head.GetContext(), Config: head.GetConfig(), Target: head.GetTarget(),
	}, &c.Request)); err != nil {
		return nil, err
	}
	result := &pb.HttpResponsePreflightResult{Action: &pb.HttpResponsePreflightResult_Skip{Skip: new(pb.HttpResponsePreflightSkip)}}
	if r.filter = r.service.filterFor(c.Request, head); r.filter != nil {
		result.Action = &pb.HttpResponsePreflightResult_Inspect{Inspect: &pb.HttpResponsePreflightInspect{BodyMode: r.filter.mode}}
	}
	return &pb.HttpResponseEventResult{Result: &pb.HttpResponseEventResult_PreflightResult{PreflightResult: result}}, nil
}

func (r *response) body(_ *call, event *pb.HttpResponseEvent) (*pb.HttpResponseEventResult, error) {
	unit := event.GetBody()
	switch {
	case event.GetSessionEnd() != nil:
		return nil, errEnded
	case event.GetTrailers() != nil:
		return &pb.HttpResponseEventResult{Result: &pb.HttpResponseEventResult_TrailersResult{TrailersResult: new(pb.HttpResponseTrailersResult)}}, nil
	case unit.GetSequence() != r.sequence+1:
		return nil, desk.Refusal(pipeline.InvalidRequest)
	}
	r.sequence++
	result := &pb.HttpResponseBodyResult{
		Sequence: r.sequence, Action: &pb.HttpResponseBodyResult_PassThrough{PassThrough: new(pb.HttpResponseBodyPassThrough)},
	}
	if edited, changed := r.filter.edit(r.stream.Context(), unit); changed {
		replacement := &pb.HttpResponseBodyTransform_Data{Data: edited}
		result.Action = &pb.HttpResponseBodyResult_Transform{Transform: &pb.HttpResponseBodyTransform{Replacement: replacement}}
	}
	return &pb.HttpResponseEventResult{Result: &pb.HttpResponseEventResult_BodyResult{BodyResult: result}}, nil
}

// blocked answers the event that is due.
func (r *response) blocked(code pipeline.Code) *pb.HttpResponseEventResult {
	block := new(pb.HttpResponseBlockDelivery)
	if r.filter == nil {
		return &pb.HttpResponseEventResult{Result: &pb.HttpResponseEventResult_PreflightResult{PreflightResult: &pb.HttpResponsePreflightResult{
			Action: &pb.HttpResponsePreflightResult_BlockDelivery{BlockDelivery: block}, ReasonCode: string(code),
		}}}
	}
	return &pb.HttpResponseEventResult{Result: &pb.HttpResponseEventResult_BodyResult{BodyResult: &pb.HttpResponseBodyResult{
		Sequence: r.sequence + 1, Action: &pb.HttpResponseBodyResult_BlockDelivery{BlockDelivery: block}, ReasonCode: string(code),
	}}}
}
