package localrun

import (
	"encoding/json"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/execution/runner"
	"control-mision/internal/service/cluster"
)

// Other versions of the program read these from Temporal, from refs/mision and from a run's folder.
func TestStoredNamesDoNotChange(t *testing.T) {
	const claim = `"run":"r","task":{"Mission":"m","Subtask":"a"},"attempt":1,` +
		`"agent":"x","partner":"p","tier":"local","reserved_tokens":2`
	const request = `{` + claim + `,"previous":"q","base":"main","after":"abc",` +
		`"limits":{"queue":1,"work":2,"heartbeat":3}}`
	roundTrip[cluster.WorkRequest](t, request)
	roundTrip[dirState](t, `{`+claim+`,"folder":"f","checkout":"c","order":`+request+`}`)
	roundTrip[runner.Usage](t, `{"TokensIn":1,"TokensOut":2,"CostUSD":0.5,"Known":true}`)
}

func roundTrip[T any](t *testing.T, stored string) {
	t.Helper()
	var value T
	testbed.Must(t, json.Unmarshal([]byte(stored), &value))
	written, err := json.Marshal(value)
	testbed.Must(t, err)
	if string(written) != stored {
		t.Errorf("read  %s\nwrote %s", stored, written)
	}
}
