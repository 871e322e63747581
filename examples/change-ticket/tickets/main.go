// Command tickets is an http provider: a JSON API that knows nothing of sluice.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
)

var tickets = map[string]string{
	"CHG0000001": `{"number": "CHG0000001", "state": "approved", "affects": {"service": "billing"}}`,
	"CHG0000002": `{"number": "CHG0000002", "state": "draft", "affects": {"service": "billing"}}`,
}

func serveTicket(w http.ResponseWriter, r *http.Request) {
	ticket, found := tickets[r.PathValue("number")]
	if !found {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintln(w, ticket)
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8471", "where to listen")
	flag.Parse()
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("tickets listening on", listener.Addr())
	http.HandleFunc("GET /tickets/{number}", serveTicket)
	log.Fatal(http.Serve(listener, nil))
}
