package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

func TestAConfigAsPeopleTypeIt(t *testing.T) {
	c, problems := Parse(
		[]byte("\ufeffFormat: 1\r\nAprobación: Automática\r\nlanguage: English\r\ntimezone: america/new york\r\n" +
			"timeouts:\r\n\tsettle: 2 segundos\r\npeople:\r\n  ana: {Email: a@example.com}\r\n  luis: l@example.com\r\n  eva:\r\n"))
	if c == nil {
		t.Fatal(problems)
	}
	if !c.AutoApproval || c.Language != i18n.English || c.Calendar.Zone.String() != "America/New_York" ||
		c.Timeouts.Settle != 2*time.Second || c.Timeouts.Poll != 30*time.Second {
		t.Errorf("got %+v", c)
	}
	if want := []Person{{Name: "ana", Email: "a@example.com"}, {Name: "luis", Email: "l@example.com"},
		{Name: "eva"}}; !reflect.DeepEqual(c.People, want) {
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
		if c, problems := Parse([]byte(text)); c != nil || len(problems) != 1 ||
			!strings.Contains(problems[0].String(), want) || problems[0].Hint == "" {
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

func TestBudgetsChecksAndProtectedPaths(t *testing.T) {
	c, problems := Parse([]byte("format: 1\nbudget: {tokens: '1,500,000', usd: $12.50, window: Semana, reserve: 20k}\n" +
		"checks:\n  tests:\n    run: go test ./... && true\n    types: code\nprotected: ['*.gen.go', vendor/, /docs/api]\n"))
	if c == nil || c.Budget != (Budget{1_500_000, 12.5, Week, 20_000}) || c.Checks[0].Run[0] != "sh" {
		t.Fatalf("%+v %v", c, problems)
	}
	for file, want := range map[string]bool{
		"a/b.gen.go": true, "x/vendor/y": true, "docs/api/z.md": true, "x/docs/api": false, "gen.go": false,
	} {
		if c.Protected.Match(file) != want {
			t.Errorf("%s: want %v", file, want)
		}
	}
	sunday := time.Date(2027, 1, 10, 23, 0, 0, 0, time.UTC)
	if start, end := Week.Around(sunday, time.UTC); start.Day() != 4 || end.Day() != 11 {
		t.Errorf("the week is %v to %v", start, end)
	}
	for _, bad := range []string{
		"budget: {tokens: 1.5}", "budget: {tokens: 0}", "budget: {usd: '1,5'}", "checks: {a: {types: x}}", "protected: ['[']",
	} {
		if c, _ := Parse([]byte("format: 1\n" + bad)); c != nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}

func TestTheExecutor(t *testing.T) {
	const head = "format: 1\nremote: origin\nexecutor: Temporal\ntemporal: "
	for text, want := range map[string]Temporal{
		"{address: Temporal.example.com}": {
			"temporal.example.com:7233", "default", "mision", true, "",
		},
		"{address: 'localhost:7000', namespace: n, task_queue: q}": {"localhost:7000", "n", "q", false, ""},
		"{address: '::1', server_name: t}":                         {"[::1]:7233", "default", "mision", true, "t"},
		"\n  address: temporal.example.com:7233\n  tls: no # a VPN\n": {
			"temporal.example.com:7233", "default", "mision", false, "",
		},
	} {
		if c, problems := Parse([]byte(head + text)); c == nil || len(problems) > 0 || c.Executor != OnTemporal ||
			c.Temporal != want {
			t.Errorf("%s gave %+v, %v", text, c, problems)
		}
	}
	for text, want := range map[string]string{
		head:                                                    "no address",
		head + "{address: 'https://t:7233'}":                    "no scheme",
		head + "{address: 'https://t'}":                         "no scheme",
		head + "{address: 'me:secret@t:7233'}":                  "no scheme",
		head + "{address: 't:70000'}":                           "a port",
		head + "{address: t, api_key: secret}":                  "no secret",
		"format: 1\nexecutor: temporal\ntemporal: {address: t}": "git remote",
	} {
		if c, problems := Parse([]byte(text)); c != nil || len(problems) != 1 ||
			!strings.Contains(problems[0].String(), want) || strings.Contains(problems[0].Message.String(), "secret@") {
			t.Errorf("%q gave %v", text, problems)
		}
	}
	if c, _ := Parse([]byte("format: 1\ntemporal: {address: t}")); c.Executor != Local || c.Temporal != (Temporal{}) {
		t.Errorf("a server that is not the executor must need no trust: %+v", c)
	}
}
