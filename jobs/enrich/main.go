// Enrich writes each line with what a web service answers for it.
package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/flow"
)

type answer struct{ Line, Body string }

func main() { flow.Serve(enrich) }

func enrich(p *flow.Pipeline) {
	var params struct {
		URL string `toml:"url"`
	}
	p.Params(&params)
	// Without a path or a query, a line would become a part of the host's name.
	if base, err := url.Parse(params.URL); err != nil || base.Host == "" || base.Path+base.RawQuery == "" {
		flow.Fail(fmt.Errorf("params.url must be a URL that a line can follow, such as %q", "http://localhost:8000/lookup?q="))
	}
	flow.Write(flow.Call(flow.Lines(p), flow.CallOptions{InFlight: 32}, func(ctx context.Context, lines []string) ([]answer, error) {
		escaped := strings.ReplaceAll(url.QueryEscape(lines[0]), "+", "%20") // which suits a path too
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, params.URL+escaped, nil)
		if err != nil {
			return nil, err
		}
		body, err := flow.Fetch(request)
		return []answer{{lines[0], strings.TrimRight(string(body), "\r\n")}}, err
	}))
}
