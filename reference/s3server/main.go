// Command s3server runs SeaweedFS until its standard input ends. It prints the environment that leads
// to it. Each line of input is a number of milliseconds to add to every request from then on, or -1
// to break every connection. It is answered with the number of requests since the last.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"lakecomb/internal/fixture/seaweed"
)

func main() {
	server, err := seaweed.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	var requests, delay atomic.Int64
	hook := seaweed.Hook(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		if delay.Load() < 0 {
			panic(http.ErrAbortHandler)
		}
		time.Sleep(time.Duration(delay.Load()) * time.Millisecond)
		next.ServeHTTP(w, r)
	})
	server.Hook.Store(&hook)
	for err = json.NewEncoder(os.Stdout).Encode(server.Environment()); err == nil; {
		var milliseconds int64
		_, err = fmt.Scanln(&milliseconds)
		if err == nil {
			delay.Store(milliseconds)
			fmt.Println(requests.Swap(0))
		}
	}
}
