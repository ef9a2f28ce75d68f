package throttle

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrt/mrt/internal/wire"
)

func TestCallsAreEvenlySpacedAndSaveUpNoBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gate Local
		limit := wire.CallLimit{Step: "call", InFlight: 100, PerSecond: 4}
		for range 2 {
			start := time.Now()
			for i := range 9 {
				if err := gate.Enter(t.Context(), limit); err != nil || time.Since(start) != time.Duration(i)*time.Second/4 {
					t.Fatalf("call %d started after %v: %v", i, time.Since(start), err)
				}
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestPermitEndsWithItsNumberOrItsHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gate Local
		var permits Permits
		limit := wire.CallLimit{Step: "call", InFlight: 2}
		isFree := func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			return gate.Enter(ctx, limit) == nil
		}
		node, lose := context.WithCancel(t.Context())
		defer lose()
		if err := errors.Join(gate.Enter(permits.Open(node, 1), limit), gate.Enter(permits.Open(node, 2), limit)); err != nil || isFree() {
			t.Fatalf("a third call was let in, or the first two were not: %v", err)
		}
		permits.Close(1)
		if err := gate.Enter(t.Context(), limit); err != nil || isFree() {
			t.Fatalf("closing one permit did not free exactly one: %v", err)
		}
		lose()
		if !isFree() {
			t.Error("the permit of a lost node is still held")
		}
	})
}
