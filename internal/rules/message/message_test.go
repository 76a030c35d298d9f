package message

import (
	"os"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/codec"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestAMessageAsPeopleTypeIt(t *testing.T) {
	want := Message{
		ID: "x", From: "ana", To: "rocket", Kind: Order, Context: "Ver: fallo #12", Expectation: "Un parche",
		Body: "Gracias.",
	}
	for _, text := range []string{
		"---\nde: ana\npara: rocket\ntipo: orden\ncontexto: Ver: fallo #12\nexpectativa: Un parche\n---\nGracias.\n",
		"\ufeff---\r\nFrom: ana\r\nTo: @rocket\r\nType: Order\r\nContext: 'Ver: fallo #12'\r\nExpectation: Un parche\r\n---\r\n\r\nGracias.",
		"---\nde: ana\npara: rocket\ntipo: orden\n---\n**Contexto:** Ver: fallo #12\n- expectativa: Un parche\nGracias.\n",
	} {
		if got, problems := Parse("x", "", []byte(text), document.Calendar{}); got == nil || *got != want {
			t.Errorf("%q gave %+v, %v", text, got, problems)
		}
	}
}

func TestWhatAMessageMayNotLack(t *testing.T) {
	for keys, want := range map[string]string{
		"de: ana":              `"para" is missing`,
		"de: ana\npara: erwin": "has no text",
		"de: a\npara: b\ntipo: informe\nestado: ok": `lacks bloqueo, solicitud add these lines: "estado: <`,
		"de: a\npara: b\ntipo: ordn":                `did you mean "orden"`,
	} {
		m, problems := Parse("x", "", []byte("---\n"+keys+"\n---\n"), document.Calendar{})
		if m != nil || !strings.Contains(problems[0].Message.String()+" "+problems[0].Hint.String(), want) {
			t.Errorf("%q gave %v", keys, problems)
		}
	}
}

func TestAnyTextSurvivesTheFileAndTheCache(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"---", "\n", " ", "para: x", "#", `"`, "ñ", "- ", "...", ": "}),
			0, 8)
		text := func() string { return mission.Clean(strings.Join(pieces.Draw(t, "text"), "") + "a") }
		m := Message{
			ID: "x", Mission: "m", From: "ana", To: "erwin", Kind: Report, SentAt: time.Unix(1e9, 0).UTC(), State: text(),
			Block: text(), Request: text(), Body: text(),
		}
		got, problems := Parse("x", "m", m.Bytes(i18n.Spanish), document.Calendar{})
		cached := *codec.Encode(&m).Decode()
		if got == nil || *got != m || cached != m {
			t.Fatalf("%s\ngave %+v, %v", m.Bytes(i18n.Spanish), got, problems)
		}
	})
}
