package main

import (
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestRevenue(t *testing.T) {
	summed := job
	summed.Combiner, summed.Reducer = sdktest.Sum, sdktest.Sum
	result, err := sdktest.Run(summed, sdktest.Lines("visits", `192.0.2.9,/a,2024-01-01,250
192.0.2.1,/b?ids=1,2,2024-01-01,7

192.0.2.9,/refund,2024-01-02,-50
`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := result.Text(), "192.0.2.1\t7\n192.0.2.9\t200\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadVisit(t *testing.T) {
	for line, want := range map[string]string{"192.0.2.1,7": "not ip,url,date,cents", "ip,url,date,cents": `"cents" is not`} {
		if _, err := sdktest.Run(job, sdktest.Lines("visits", line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}
