package message

import (
	"regexp"

	"control-mision/internal/base/document"
)

// generatedID matches the id of a generated message: the time, the sender, a label, and a digest of the cause.
var generatedID = regexp.MustCompile(`^\d{8}T\d{6}Z-.+-[a-z]+-[0-9a-f]{8}(-\d+)?$`)

// Caused reports whether this is the id of a generated message.
func (id ID) Caused() bool { return generatedID.MatchString(string(id)) }

// Rethread returns a message's file with each reference to a renamed message brought up to date.
func Rethread(data []byte, renamed map[ID]ID) ([]byte, error) {
	doc, _ := document.Parse(data, Keys)
	if doc == nil {
		return data, nil
	}
	root := doc.Root.Clone()
	changed := false
	for _, key := range []string{"responde_a", "reenvio_de", "escala"} {
		i := Keys.Find(root, key)
		if i < 0 {
			continue
		}
		if id, ok := renamed[ParseID(root.Fields[i].Value.Text)]; ok {
			Keys.Set(root, key, document.Text(string(id)))
			changed = true
		}
	}
	if !changed {
		return data, nil
	}
	data, _, err := doc.Rewrite(root)
	return data, err
}
