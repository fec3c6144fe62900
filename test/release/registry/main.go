// Command registry serves an image registry from memory, for the test of make push. It listens on
// loopback, so that only a port-forward reaches it.
package main

import (
	"log"
	"net"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:5000")
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening")
	server := http.Server{Handler: registry.New(), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.Serve(listener))
}
