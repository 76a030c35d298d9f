package persona_test

import (
	"reflect"
	"testing"
	"testing/fstest"

	"control-mision/internal/rules/persona"
)

var files = fstest.MapFS{
	"p/seria.yaml": {
		Data: []byte(
			"id: seria\nname: Seria\ntone: [seco, claro]\nstyle: breve\nlanguage: es\nconstraints: [Sin bromas]\nfew_shot:\n  - {role: user, content: Hola}\n  - {role: assistant, content: Dime}\n",
		),
	},
	"p/sucia.YML": {
		Data: []byte(
			"\xef\xbb\xbfNombre: Seria\r\ntono: seco, claro\r\nestilo: breve\r\nidioma: es\r\nrestricciones: Sin bromas\r\nejemplos:\r\n\t- rol: Usuario\r\n\t  contenido: Hola\r\n\t- rol: asistente\r\n\t  contenido: Dime\r\n",
		),
	},
	"p/rota.yaml":   {Data: []byte("name: Rota\nfew_shot:\n  - {role: robot, content: x}\n")},
	"p/README.md":   {Data: []byte("x")},
	"p/.seria.yaml": {Data: []byte("x")},
}

func TestLoad(t *testing.T) {
	for file, id := range map[string]string{"p/seria.yaml": "seria", "p/sucia.YML": "sucia"} {
		want := &persona.Persona{
			ID: id, Path: file, Name: "Seria", Tone: "seco, claro", Style: "breve", Language: "es",
			Constraints: []string{"Sin bromas"},
			FewShot:     []persona.Turn{{Role: persona.User, Content: "Hola"}, {Role: persona.Assistant, Content: "Dime"}},
		}
		if got, problems := persona.Load(files, file); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", file, got, problems)
		}
	}
	if got, problems := persona.Load(files, "p/none.yaml"); got != nil || !problems.Failed() {
		t.Errorf("a missing file gives %+v", got)
	}
}

func TestDiscover(t *testing.T) {
	found, problems := persona.Discover(files, "p")
	if errs := problems.Errors(); !reflect.DeepEqual(found.IDs(), []string{"seria", "sucia"}) || len(errs) != 1 ||
		errs[0].Path != "p/rota.yaml" || errs[0].Line != 3 {
		t.Errorf("%v, %v", found.IDs(), problems)
	}
	found, problems = persona.Discover(files, "none")
	if found != nil || problems != nil {
		t.Errorf("a missing folder gives %v, %v", found, problems)
	}
}
