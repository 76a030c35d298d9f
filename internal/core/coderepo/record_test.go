package coderepo_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"control-mision/internal/core/coderepo"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/store/gitrepo"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// A record may come from another machine, so it must not be able to name files to commit, or to skip its push.
func TestAStoredRecordHasNoneOfTheFieldsThatAreLocal(t *testing.T) {
	var record coderepo.RunRecord
	stored := `{"run": "r", "ending": "done", "Published": true, "Enclosed": [{"Path": "hooks/on-event"}], "Commit": "abc"}`
	testbed.Must(t, json.Unmarshal([]byte(stored), &record))
	if record.Status != coderepo.Done || record.Published || record.Enclosed != nil || record.Commit != "" {
		t.Errorf("it was read as %+v", record)
	}
}

// With an old date, each push and fetch of a record would walk all of the repository's history.
func TestARecordsCommitIsDatedWhenItsRunEnded(t *testing.T) {
	dir := testbed.NewRepo(t)
	repo, err := gitrepo.Open(dir.Root)
	testbed.Must(t, err)
	code := &coderepo.Repo{Repo: repo}
	defer code.Close()
	record := &coderepo.RunRecord{Claim: coderepo.Claim{Run: "r"}, Ended: time.Unix(1_700_000_000, 0)}
	testbed.Must(t, code.WriteRecord(record))
	if got := dir.Git("log", "--format=%at %ct", coderepo.RunRef("r")); got != "1700000000 1700000000" {
		t.Errorf("its dates are %s", got)
	}
}
