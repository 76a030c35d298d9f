package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"control-mision/internal/document"
)

func TestAConfigAsPeopleTypeIt(t *testing.T) {
	c, problems := Parse([]byte("\ufeffFormat: 1\r\nAprobación: Automática\r\nlanguage: English\r\ntimezone: america/new york\r\n" +
		"timeouts:\r\n\tsettle: 2 segundos\r\npeople:\r\n  ana: {Email: a@example.com}\r\n  luis: l@example.com\r\n  eva:\r\n"))
	if c == nil {
		t.Fatal(problems)
	}
	if !c.AutoApproval || c.Language != English || c.Calendar.Zone.String() != "America/New_York" || c.Timeouts.Settle != 2*time.Second || c.Timeouts.Poll != 30*time.Second {
		t.Errorf("got %+v", c)
	}
	if want := []Person{{Name: "ana", Email: "a@example.com"}, {Name: "luis", Email: "l@example.com"}, {Name: "eva"}}; !reflect.DeepEqual(c.People, want) {
		t.Errorf("got %+v", c.People)
	}
}

func TestABadConfigSaysWhereAndWhat(t *testing.T) {
	for text, want := range map[string]string{
		"branch: main":                    `1:1: error: "format" is missing`,
		"format: 2\napproval: later":      "1:1: error: the workspace has format 2, and this program reads up to 1: upgrade mision",
		"format: 1\napproval: later":      "2:11: error: approval",
		"format: 1\ntimezone: Local":      "is not a time zone",
		"format: 1\ntimeouts: {poll: 0s}": "too short",
		"format: 1\ntimeouts: {poll: 30}": "not a length of time",
	} {
		if c, problems := Parse([]byte(text)); c != nil || len(problems) != 1 || !strings.Contains(problems[0].String(), want) || problems[0].Hint == "" {
			t.Errorf("%q gave %v", text, problems)
		}
	}
}

func TestSetKeepsTheRest(t *testing.T) {
	data, err := Set([]byte("# mine\nformat: 1\nRama: main # here\n"), document.Text("010"), "branch")
	if want := "# mine\nformat: 1\nRama: \"010\" # here\n"; err != nil || string(data) != want {
		t.Fatalf("got %q, %v", data, err)
	}
}
