package sdktest_test

import (
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestAMalformedInputIsNamedByItsLatestPath(t *testing.T) {
	for _, in := range []sdktest.Input{sdktest.CSV("", "a,b\n1\n"), sdktest.JSONLines("", "{}\n{\n")} {
		_, err := sdktest.Options{}.Run(sdk.Job{}, in.At("march"))
		if err == nil || !strings.HasPrefix(err.Error(), "input march: ") {
			t.Errorf("got %v, want an error about the input march", err)
		}
	}
}
