package temporal

import (
	"strings"
	"testing"

	"control-mision/internal/rules/config"
)

// The refusal comes before any client is made, so nothing is sent anywhere.
func TestAKeyNeverLeavesTheMachineInTheClear(t *testing.T) {
	for _, name := range []string{CAVariable, CertVariable, KeyVariable} {
		t.Setenv(name, "")
	}
	t.Setenv(config.TemporalKeyVariable, "key")
	if _, err := Dial(config.Temporal{Address: "temporal.invalid:7233"}, "w"); err == nil ||
		!strings.Contains(err.Error(), "in the clear") {
		t.Fatal(err)
	}
}
