package mission

import (
	"slices"
	"strings"

	"control-mision/internal/base/document"
)

// A Rename is a mission's change of id.
type Rename struct{ From, To ID }

// FollowRename returns a mission with the new id wherever it names the old one: in its dependencies, its template and
// its wikilinks. It is nil if the mission names it nowhere.
func (b *Board) FollowRename(m *Mission, rename Rename) *Mission {
	changed := false
	// As in Resolve, a link need not be spelled as the folder was.
	isOld := func(id ID) bool {
		old := b.missions[id] == nil && wordsKey(string(id)) == wordsKey(string(rename.From))
		changed = changed || old
		return old
	}
	follow := func(entry string) string {
		if id, _, _ := strings.Cut(entry, "/"); id != "" && isOld(ID(id)) {
			return string(rename.To) + entry[len(id):]
		}
		return entry
	}
	next := m.Clone()
	next.Origin = ID(follow(string(m.Origin)))
	next.DependsOn = slices.Clone(m.DependsOn)
	for i, id := range next.DependsOn {
		next.DependsOn[i] = ID(follow(string(id)))
	}
	for i := range next.Subtasks {
		s := &next.Subtasks[i]
		s.DependsOn = slices.Clone(s.DependsOn)
		for j, entry := range s.DependsOn {
			if strings.Contains(entry, "/") {
				s.DependsOn[j] = follow(entry)
			}
		}
	}
	next.Body = document.Wikilinks().ReplaceAllStringFunc(m.Body, func(text string) string {
		link, _ := document.ParseWikilink(text)
		id := refOf(link).Mission
		if id == "" || len(link.Path) == 1 && m.Subtask(SubtaskID(id)) != nil || !isOld(id) {
			return text
		}
		target := text[:strings.IndexAny(text, "#|]")]
		at := strings.LastIndex(strings.TrimSuffix(target, "/"+link.Path[len(link.Path)-1]), string(id))
		if at < 0 {
			at = strings.LastIndex(target, string(id))
		}
		return text[:at] + string(rename.To) + text[at+len(id):]
	})
	if !changed {
		return nil
	}
	return next
}
