package pip

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/internal/wire/pipv1"
	"github.com/sluice/sluice/internal/yamldoc"
)

const maxMessageBytes = 64 << 10

// grpcSource asks a PolicyInformationService about a request's subject.
type grpcSource struct {
	domains       []string
	authenticated bool
	channel
}

func (r *registrar) grpcSource(registration *yamldoc.Mapping, domain string) source {
	refuse(registration, "a grpc provider", "request", "response")
	endpoint := endpointOf(registration)
	refuse(endpoint, "a grpc provider", "auth")
	s := &grpcSource{domains: []string{domain}, credentials: insecure.NewCredentials()}
	urlNode := endpoint.Require("url")
	if path, isUnix := strings.CutPrefix(urlNode.Text().Value, "unix://"); isUnix {
		refuse(endpoint, "a Unix socket", "tls")
		s.address, s.socket, s.authenticated = "localhost", r.socket(endpoint, path), true
		return s
	}
	refuse(endpoint, "a network URL", "peer_uid")
	url := readNetworkURL(urlNode)
	if url.rest != "" && url.rest != "/" {
		urlNode.Report(`the "url" of a grpc provider has a path or query`, "write it as https://host[:port]")
	}
	if s.address = url.address; url.secure {
		s.credentials, s.authenticated = credentials.NewTLS(r.tls(endpoint.Require("tls"), true)), true
	} else if url.origin != "" {
		refuse(endpoint, "a plain http URL", "tls")
	}
	return s
}

// appendQuestion appends the encoded subject, which is all that the provider is told.
func (s *grpcSource) appendQuestion(dst []byte, about *inquiry) ([]byte, *answer) {
	subject := pipv1.EvaluationSubject{
		UserSubject: about.User, UserSubjectAttestation: "caller", Tool: about.Tool, Capability: about.Capability, Action: about.Action,
	}
	if about.User == "" {
		subject.UserSubjectAttestation = "none"
	}
	runtime := pipv1.RuntimeIdentity{Platform: platform, InstanceId: about.SandboxID, AgentType: about.AgentType, Attestation: "caller"}
	if about.Attested {
		runtime.Attestation = "openshell-supervisor-jwt"
	}
	if about.SandboxID != "" {
		subject.Runtime = &runtime
	}
	// A message that cannot be sent is the caller's doing, and must not pass for an outage.
	request := pipv1.GetAttributesRequest{Subject: &subject, Domains: s.domains, CorrelationId: about.CorrelationID}
	if request.SizeVT() > maxMessageBytes {
		return dst, invalidInput
	}
	for _, text := range [...]string{about.User, about.Tool, about.Capability, about.Action, about.SandboxID, about.AgentType, about.CorrelationID} {
		if !utf8.ValidString(text) {
			return dst, invalidInput
		}
	}
	start, size := len(dst), subject.SizeVT()
	dst = slices.Grow(dst, size)[:start+size]
	if _, err := subject.MarshalToSizedBufferVT(dst[start:]); err != nil {
		return dst, invalidInput
	}
	return dst, nil
}

func (s *grpcSource) ask(ctx context.Context, question, correlationID string) (a *answer) {
	request := &pipv1.GetAttributesRequest{Subject: new(pipv1.EvaluationSubject), Domains: s.domains, CorrelationId: correlationID}
	if err := request.Subject.UnmarshalVT([]byte(question)); err != nil {
		return failure(Internal, err)
	}
	conn, err := s.acquire()
	if err != nil {
		return failure(Misconfigured, err)
	}
	defer s.release(conn)
	response, err := pipv1.NewPolicyInformationServiceClient(conn).GetAttributes(ctx, request)
	if err != nil {
		a = failure(statusOf(err), err)
		if a.status == Timeout || a.status == Unavailable {
			s.retire(conn)
			if refusal := conn.refusal.Load(); refusal != nil {
				return refusal // which gRPC reports as any other failure to connect
			}
		}
		return a
	}
	if a, err = s.read(response); err != nil {
		return failure(InvalidOutput, err)
	}
	return a
}

func statusOf(err error) Status {
	switch s := status.Convert(err); s.Code() {
	case codes.DeadlineExceeded, codes.Canceled:
		return Timeout
	case codes.ResourceExhausted:
		// Only its words tell grpc-go's refusal of a reply from the provider's own error.
		if strings.Contains(s.Message(), "larger than max") {
			return InvalidOutput
		}
		return Capacity
	case codes.InvalidArgument:
		return InvalidInput
	case codes.Unauthenticated, codes.PermissionDenied:
		return Unauthorized
	case codes.Unimplemented, codes.FailedPrecondition:
		return Misconfigured
	case codes.OutOfRange:
		return InvalidOutput
	}
	return Unavailable
}

func (s *grpcSource) read(response *pipv1.GetAttributesResponse) (*answer, error) {
	roots := response.GetContextAttributes().GetFields()
	switch response.GetStatus() {
	case pipv1.AttributeStatus_ATTRIBUTE_STATUS_FOUND:
	case pipv1.AttributeStatus_ATTRIBUTE_STATUS_NO_DATA:
		if len(roots) > 0 || response.GetTtlSeconds() != 0 {
			return nil, errors.New("NO_DATA came with attributes or a ttl")
		}
	default:
		return nil, errors.New("the answer's status is neither FOUND nor NO_DATA")
	}
	record := roots[s.domains[0]].GetStructValue()
	switch {
	case !validEvidence(response.GetEvidenceRef()):
		return nil, errEvidence
	case len(roots) == 0:
		return &answer{status: NoData, verified: s.authenticated}, nil
	case len(roots) > 1 || record == nil:
		return nil, fmt.Errorf("the attributes must be one record named %q", s.domains[0])
	}
	a := &answer{
		status: Found, claims: eval.Fields{}, evidence: response.GetEvidenceRef(), verified: s.authenticated,
		age: time.Duration(response.GetAgeSeconds()) * time.Second, ttl: time.Duration(response.GetTtlSeconds()) * time.Second,
	}
	return a, a.addClaims(record)
}

// addClaims goes by way of JSON, so that both types of provider meet the same rules.
func (a *answer) addClaims(record *structpb.Struct) error {
	text, err := protojson.Marshal(record)
	if err != nil {
		return err
	}
	object, err := parseJSON(text)
	if err != nil {
		return err
	}
	for name, value := range members(object) {
		if err := a.addClaim(name, value); err != nil {
			return err
		}
	}
	return nil
}
