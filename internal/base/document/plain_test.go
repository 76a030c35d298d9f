package document_test

import (
	"testing"

	"control-mision/internal/base/document"
)

func TestWrapKeepsAListsLines(t *testing.T) {
	got := document.Wrap("Añade uno y después otro.\n\n- [ ] One\n  - [ ] Two", 12)
	if want := "Añade uno y\ndespués\notro.\n\n- [ ] One\n  - [ ] Two"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
