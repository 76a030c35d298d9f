package i18n

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRendering(t *testing.T) {
	for _, c := range []struct {
		text             Text
		english, spanish string
	}{
		{"", "", ""},
		{"Approve", "Approve", "Aprobar"},
		{"plural|Completed", "Completed", "Completadas"},
		{"a text that has | no translation", "a text that has | no translation", "a text that has | no translation"},
		{Raw("Approve"), "Approve", "Approve"},
		{Textf("… and %d more", 12345), "… and 12345 more", "… y 12345 más"},
		{Textf("%s: %s", "Approve", Text("Approve")), "Approve: Approve", "Approve: Aprobar"},
		{Textf("%q %.1f%% %v", "a\n", 1234.56, time.Minute), `"a\n" 1234.6% 1m0s`, `"a\n" 1234.6% 1m0s`},
		{Textf("%s subtasks", "1"), "1 subtask", "1 subtarea"},
		{Textf("%s subtasks", "0"), "0 subtasks", "0 subtareas"},
		{Textf("%s subtasks", "1.000"), "1.000 subtasks", "1.000 subtareas"},
		{Join([]Text{"Approve", Raw("%s"), "Start"}, ", "), "Approve, %s, Start", "Aprobar, %s, Empezar"},
		{Join(nil, ", "), "", ""},
	} {
		if got := fmt.Sprint(c.text); got != c.english {
			t.Errorf("got %q, want %q", got, c.english)
		}
		if got := c.text.In(Spanish); got != c.spanish {
			t.Errorf("got %q, want %q", got, c.spanish)
		}
	}
}

func TestAnyArgumentStaysAsItIs(t *testing.T) {
	pieces := rapid.SampledFrom([]string{
		"\x00", "\xff", `"`, `\`, "%s", "%", "m", "s", "|", "Approve", "${x}", "\n", "ñ",
	})
	rapid.Check(t, func(t *rapid.T) {
		typed := ""
		for _, piece := range rapid.SliceOf(pieces).Draw(t, "pieces") {
			typed += piece
		}
		text := Textf("%s: %s", Textf("Reply to %s", typed), Raw(typed))
		if got, want := text.In(Spanish), "Responder a "+typed+": "+typed; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestJSONIsEnglish(t *testing.T) {
	type record struct {
		Message Text
		Hint    Text `json:",omitempty"`
	}
	data, err := json.Marshal(record{Message: Textf("Reply to %s", "100%d")})
	if err != nil || string(data) != `{"Message":"Reply to 100%d"}` {
		t.Fatalf("got %s, %v", data, err)
	}
	var read record
	if err := json.Unmarshal(data, &read); err != nil || read.Message.In(Spanish) != "Reply to 100%d" {
		t.Errorf("got %q, %v", read.Message, err)
	}
}

func TestErrors(t *testing.T) {
	err := fmt.Errorf("m/a: %w", Errorf("%w (%w)", Errorf("Reply to %s", "ana"), fs.ErrNotExist))
	if !errors.Is(err, fs.ErrNotExist) {
		t.Error("the cause is lost")
	}
	if got := Of(err).String(); got != err.Error() {
		t.Errorf("got %q, want %q", got, err)
	}
	if got := Of(err).In(Spanish); got != "m/a: Responder a ana (file does not exist)" {
		t.Errorf("got %q", got)
	}
}

func TestNumbers(t *testing.T) {
	for language, want := range map[Language]string{
		English: "999 1,234 -1,234,567 1234.50 0.12 3 0.0",
		Spanish: "999 1.234 -1.234.567 1234,50 0,12 3 0,0",
	} {
		got := fmt.Sprintln(language.Integer(999), language.Integer(1234), language.Integer(-1234567),
			language.Decimal(1234.5, 2), language.Decimal(0.125, 2), language.Decimal(2.6, 0), language.Decimal(0.004, 1))
		if got != want+"\n" {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
