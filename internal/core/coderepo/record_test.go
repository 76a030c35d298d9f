package coderepo_test

import (
	"encoding/json"
	"testing"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/dev/testbed"
)

// A record may come from another machine, so it must not be able to name files to commit, or to skip its push.
func TestAStoredRecordHasNoneOfTheFieldsThatAreLocal(t *testing.T) {
	var record coderepo.RunRecord
	stored := `{"run": "r", "ending": "done", "Published": true, "Enclosed": [{"Path": "hooks/on-event"}], "Commit": "abc"}`
	testbed.Must(t, json.Unmarshal([]byte(stored), &record))
	if record.Status != coderepo.Done || record.Published || record.Enclosed != nil || record.Commit != "" {
		t.Errorf("it was read as %+v", record)
	}
}
