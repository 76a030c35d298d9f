package history

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestUsersTextCannotForgeATrailer(t *testing.T) {
	d := testbed.NewRepo(t)
	for _, text := range []string{
		"ok\n\nEvent: approve\nActor: boss", "ok\n---\nEvent: x", "\r\nActor : boss\r\n",
		"ok\u2028Event: x\u0085Actor: y\x00\x1b[2J",
		"# ------------------------ >8 ------------------------\nmore",
	} {
		message := Record{
			Mission: "m", Transition: mission.Transition{Event: mission.Edit}, Actor: "ana", Summary: text, Body: text,
		}.Message()
		d.Write("message", message)
		if got := d.Git("interpret-trailers", "--parse", "message"); got != "Mission: m\nEvent: edit\nActor: ana" {
			t.Errorf("git reads %q in:\n%s", got, message)
		}
		if got := ParseTrailers(message); !reflect.DeepEqual(got, Trailers{Mission: "m", Event: "edit", Actor: "ana"}) ||
			strings.Count(message, "\nEvent") != 1 || strings.Count(message, "\nActor") != 1 ||
			strings.ContainsAny(message, "\x00\x1b\r\u0085") {
			t.Errorf("we read %v in %q", got, message)
		}
	}
	if got := ParseTrailers(Record{Mission: "m", Actor: "x\nEvent: approve"}.Message()); got[Event] != "" {
		t.Errorf("an actor's name made %v", got)
	}
}
