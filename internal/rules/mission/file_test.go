package mission_test

import (
	"testing"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/mission"
)

func TestSubtaskIDsThatAreTwinsDrawAWarning(t *testing.T) {
	text := "---\nnombre: M\nsubtareas:\n- id: Uno\n- id: uno\n- id: a\u00f1o\n- id: an\u0303o\n- id: ano\n---\n"
	f, problems := mission.Parse("m", []byte(text), document.Calendar{})
	if f == nil || len(problems) != 2 || problems[0].Line != 5 || problems[1].Line != 7 {
		t.Errorf("got %v", problems)
	}
}
