package filename

import (
	"slices"
	"strings"
	"testing"
)

func TestConflictedCopiesAreKnownByTheirNames(t *testing.T) {
	for _, name := range []string{
		"plan.sync-conflict-20270203-081500-K7QW2ZP.md",
		"plan (Ana's conflicted copy 2027-02-03).md",
		"plan (conflicted copy 2027-02-03 081500).md",
		"plan (Copia en conflicto de Ana 2027-02-03).md",
		"plan (In Konflikt stehende Kopie von Ana 2027-02-03).md",
		"plan (SFConflict ana@example.com 2027-02-03-08-15-00).md",
		"plan (Case Conflict).md", "plan (conflicted).md", "plan[Conflict].md", "plan.Conflict.md",
		"plan_conflict-20270203-081500.md", "plan_NAS_Feb-03-081500-2027_Conflict.md", "plan-DESKTOP-4F7K2QX.md",
	} {
		if original, found := IsConflictCopy(name); !found || original != "plan.md" {
			t.Errorf("%s: got %q, %t", name, original, found)
		}
	}
	for _, name := range []string{"resolver-conflicto.md", "nota (conflicto de horarios).md", "sync-conflict.md",
		"app-DESKTOP-ui"} {
		if original, found := IsConflictCopy(name); found {
			t.Errorf("%s passed for a copy of %s", name, original)
		}
	}
}

func TestOtherCopiesNeedTheirOriginal(t *testing.T) {
	folder := []string{"el-plan.md", "rocket", "20270203-081500-ab12.md"}
	inFolder := func(name string) bool { return slices.Contains(folder, name) }
	for name, want := range map[string]string{
		"el-plan 2.md": "el-plan.md", "el-plan (1).md": "el-plan.md", "el-plan - Copy.md": "el-plan.md",
		"el-plan copia 2.md": "el-plan.md", "el-plan-Anas-MacBook-Pro.md": "el-plan.md", "el-plan-ANA-PC.md": "el-plan.md",
		"rocket 2": "rocket", "20270203-081500-ab12-OFICINA.md": "20270203-081500-ab12.md",
		"fase 2.md": "", "el-plan-2.md": "", "el-plan 2027.md": "", "el-plan-API.md": "", "rocket-2": "",
	} {
		if original, _ := IsCopy(name, inFolder); original != want {
			t.Errorf("%s: got %q, want %q", name, original, want)
		}
	}
}

func TestTwins(t *testing.T) {
	for names, want := range map[string]string{
		"pagos Pagos": "only by case", "A\u00d1O a\u00f1o": "only by case", "a\u00f1o an\u0303o": "only by Unicode form",
		"a\u00f1o ano": "", "Pagos Cobros": "", "Pagos Pagos": "",
	} {
		var files []Named
		for name := range strings.FieldsSeq(names) {
			files = append(files, Named{name, name + "/mision.md"})
		}
		got := Collisions(files)
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0].Message.String(), want)) {
			t.Errorf("%s: got %v", names, got)
		}
	}
}
