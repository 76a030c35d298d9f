package outcome

import "testing"

func TestSuccessMustStandAlone(t *testing.T) {
	for text, want := range map[string]Outcome{
		"Done": Done, "✅ Completada": Done, "BLOCKED": Blocked, "changes requested": Rejected,
		"failed: no access": Failed, "❌ Failed to build": Failed, "bloqueada por la clave": Blocked,
		"done, except for the tests": Unknown, "not done": Unknown, "partial": Unknown, "cancelada": Unknown,
		"❌": Unknown, "error handling added": Unknown, "": Unknown,
	} {
		if got := Parse(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestABadWordOutweighsAGoodOne(t *testing.T) {
	for text, want := range map[string]Statement{
		"Status: done\nVerdict: so-so\n- **Estado**: fallida": {"Estado", "fallida", Failed, 3},
		"Status: done\nstate = partial":                       {"state", "partial", Unknown, 2},
		"\nFAILED: no build":                                  {statusKey, "FAILED: no build", Failed, 2},
		"Error handling added.\nTimeout: 5s":                  {Outcome: Done},
		"Result: 3 files\nStatus: done":                       {Outcome: Done},
	} {
		if got := Decisive(InReport(text)); got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestOnlyAKnownReasonEndsAReplyWhole(t *testing.T) {
	for reason, want := range map[string]bool{
		"stop": true, "STOP": true, "end_turn": true, "error": false, "abort": false,
	} {
		if Finished(reason) != want {
			t.Errorf("%s: want %t", reason, want)
		}
	}
}
