// The lease loop for a controller written in Go:  go run terraform-lease.go POOL NAMESPACE/NAME
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"
)

// A lease, or a problem.
type answer struct {
	ID, Summary, Code, Detail string
	Status                    any
	Pod                       struct {
		UID      string
		Restarts int
	}
}

var service = strings.TrimRight(cmp.Or(os.Getenv("PODVIGIL_URL"), "http://127.0.0.1:7070"), "/")

func call(ctx context.Context, method, path, body string) (a answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, 35*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, service+path, strings.NewReader(body))
	if err != nil {
		return a, err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("PODVIGIL_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	if err = json.NewDecoder(response.Body).Decode(&a); err == nil && a.Code != "" {
		err = errors.New(a.Detail)
	}
	return a, err
}

// whileAlive returns a context that is cancelled, with the reason, the moment the runner dies.
func whileAlive(parent context.Context, pool, pod string) (context.Context, context.CancelCauseFunc, error) {
	leases := "/v1/pools/" + pool + "/leases"
	first, err := call(parent, "POST", leases, fmt.Sprintf(`{"pod":%q}`, pod))
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		lease := first
		defer func() { call(context.Background(), "DELETE", "/v1/leases/"+lease.ID, "") }()
		for ctx.Err() == nil {
			next, err := call(ctx, "PUT", fmt.Sprintf("/v1/leases/%s?wait=25s&status=%s", lease.ID, lease.Status), "")
			if next.Code == "lease-not-found" { // It expired while podvigil was away.
				next, err = call(ctx, "POST", leases, fmt.Sprintf(`{"pod":%q,"uid":%q}`, pod, first.Pod.UID))
			}
			switch {
			case next.Code == "pod-dead" || next.Code == "pod-not-found":
				cancel(err)
			case err != nil: // An outage of podvigil must not stop an apply.
				time.Sleep(time.Second)
			case next.Status == "broken":
				cancel(errors.New(next.Summary))
			case next.Pod.Restarts != first.Pod.Restarts:
				cancel(errors.New("the runner restarted"))
			default:
				lease = next
			}
		}
	}()
	return ctx, cancel, nil
}

func main() {
	ctx, done, err := whileAlive(context.Background(), os.Args[1], os.Args[2])
	if err == nil {
		defer done(nil)
		fmt.Println("leased")
		<-ctx.Done() // A controller passes ctx to its gRPC calls here.
		err = context.Cause(ctx)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(75)
}
