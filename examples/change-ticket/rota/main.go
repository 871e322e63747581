// Command rota is a grpc provider: it says whether a user is on call.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/internal/wire/pipv1"
)

var onCall = map[string]bool{"ana": true, "ben": false}

type rota struct {
	pipv1.UnimplementedPolicyInformationServiceServer
}

func (rota) GetAttributes(_ context.Context, request *pipv1.GetAttributesRequest) (*pipv1.GetAttributesResponse, error) {
	isOnCall, known := onCall[request.GetSubject().GetUserSubject()]
	if !known {
		return &pipv1.GetAttributesResponse{Status: pipv1.AttributeStatus_ATTRIBUTE_STATUS_NO_DATA}, nil
	}
	attributes, err := structpb.NewStruct(map[string]any{"shift": map[string]any{"on_call": isOnCall}})
	if err != nil {
		return nil, err
	}
	return &pipv1.GetAttributesResponse{
		Status:            pipv1.AttributeStatus_ATTRIBUTE_STATUS_FOUND,
		ContextAttributes: attributes,
		EvidenceRef:       "primary-rota",
	}, nil
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8472", "where to listen")
	flag.Parse()
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("rota listening on", listener.Addr())
	server := grpc.NewServer()
	pipv1.RegisterPolicyInformationServiceServer(server, rota{})
	log.Fatal(server.Serve(listener))
}
