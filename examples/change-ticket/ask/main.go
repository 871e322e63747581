// Command ask puts one question to the EvaluationService, and prints the decision.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/internal/wire/runtimev1"
)

func main() {
	if len(os.Args) < 4 {
		log.Fatal("usage: ask SOCKET USER TOOL [NAME=VALUE...]")
	}
	socket, user, tool := os.Args[1], os.Args[2], os.Args[3]
	args := map[string]string{}
	for _, argument := range os.Args[4:] {
		name, value, _ := strings.Cut(argument, "=")
		args[name] = value
	}
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	response, err := pdpv1.NewEvaluationServiceClient(conn).Evaluate(context.Background(), &pdpv1.EvaluateRequest{
		Verb:     "run",
		Resource: &pdpv1.Resource{Class: tool},
		Args:     args,
		Context: &runtimev1.RuntimeContext{
			Platform: &runtimev1.RuntimeContext_Openshell{Openshell: &runtimev1.OpenShellContext{UserSubject: user}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if response.GetDecision() == pdpv1.Decision_DECISION_ALLOW {
		fmt.Println("allow")
	} else {
		fmt.Println("deny:", response.GetReason())
	}
}
