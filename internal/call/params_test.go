package call

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/wire"
)

func param[T any](value string) string {
	var params struct {
		V T `toml:"value"`
	}
	if err := IdleTask(&wire.Start{Params: "value = " + value}).Params(&params); err != nil {
		return err.Error()
	}
	return fmt.Sprint(params.V)
}

func TestParamsAreReadAsDataIs(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{param[time.Time]("2026-01-01"), "2026-01-01 00:00:00 +0000 UTC"},
		{param[time.Time](`"2026-01-01 09:30"`), "2026-01-01 09:30:00 +0000 UTC"},
		{param[time.Time]("2026-07-01T12:00:00+05:30"), "2026-07-01 12:00:00 +0530"},
		{param[time.Time](`"soon"`), `value: "soon" is not a time`},
		{param[[]time.Time]("[2026-07-01T12:00:00]"), "[2026-07-01 12:00:00 +0000 UTC]"},
		{param[[]struct{ Day time.Time }]("[{day = 2026-07-01}]"), "[{2026-07-01 00:00:00 +0000 UTC}]"},
		{param[map[string]any]("{day = 2026-07-01}"), "map[day:2026-07-01 00:00:00 +0000 UTC]"},
		{param[string]("2026-03-05"), "2026-03-05"},
		{param[string]("07:30:00"), "07:30:00"},
		{param[[]string](`[17, "ann"]`), "[17 ann]"},
		{param[string]("1.10"), "put it in quotes"},
		{param[int](`"+1_000"`), "1000"},
		{param[int]("1e5"), "100000"},
		{param[time.Duration](`"90s"`), "1m30s"},
		{param[decimal.Decimal]("0.00000006"), "0.00000006"},
		{param[decimal.Decimal]("0.12345678901234567891"), "put it in quotes"},
		{param[decimal.Decimal](`"0.12345678901234567891"`), "0.12345678901234567891"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("got %s, want %s", c.got, c.want)
		}
	}
}
