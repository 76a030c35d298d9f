package mission

import (
	"cmp"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	"control-mision/internal/rules/checklist"
)

// This file reads the wikilinks by which Obsidian's users name missions, subtasks and people.

// missionFileNames are the notes that stand for their folder in a link, squashed.
var missionFileNames = []string{"mision", "mission"}

// refOf reads a link to a mission or a subtask: "[[id]]", "[[folders/id/mision]]", "[[id#sub]]" or "[[id/sub]]".
// The mission is empty in "[[#sub]]".
func refOf(link document.Wikilink) Ref {
	path, sub := link.Path, link.Anchor
	switch last := len(path) - 1; {
	case last < 0:
		return Ref{Subtask: SubtaskID(sub)}
	case last > 0 && slices.Contains(missionFileNames, document.Squash(path[last])):
		path = path[:last]
	case last == 1 && sub == "":
		path, sub = path[:last], path[last]
	}
	if sub != "" && !SubtaskID(sub).Valid() {
		sub = string(NewSubtaskID[bool](sub, nil))
	}
	return Ref{ID(path[len(path)-1]), SubtaskID(sub)}
}

// missionLinks makes a key that holds missions' ids, each of which may be a wikilink.
func missionLinks[T any](words string, about i18n.Text, at func(*T) *[]ID) Key[T] {
	k := names(words, about, at)
	k.read = func(r *reader, f document.Field, t *T) {
		*at(t) = convert[ID](r.Links(f))
		for i, entry := range *at(t) {
			if link, ok := document.ParseWikilink(string(entry)); ok && link.Path != nil {
				(*at(t))[i] = ID(refOf(link).String())
			}
		}
	}
	return k
}

// subtaskLinks makes a key that holds a subtask's dependencies. Its wikilinks stay until resolveLinks has the mission's
// other subtasks to look among.
func subtaskLinks[T any](words string, about i18n.Text, at func(*T) *[]string) Key[T] {
	k := names(words, about, at)
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = r.Links(f) }
	return k
}

// member makes a key that holds the name of an agent or a person.
func member[T any](words string, about i18n.Text, at func(*T) *string) Key[T] {
	k := word(words, about, at)
	k.read = func(r *reader, f document.Field, t *T) { *at(t) = r.Name(f) }
	return k
}

// A nameResolver finds a mission's subtasks by what people call them. It indexes them when it is first asked, so it
// serves only while they keep their ids and names.
type nameResolver struct {
	m      *Mission
	byID   map[SubtaskID]*Subtask
	byWord map[string]SubtaskID
}

func (m *Mission) names() *nameResolver { return &nameResolver{m: m} }

// find returns the id of the subtask that a word names, or "". A subtask still answers to the name that its id was made
// of, so rewording an item does not free those that wait for it.
func (n *nameResolver) find(word string) SubtaskID {
	if n.byWord == nil {
		n.byID, n.byWord = n.m.SubtasksByID(), idsByWord(n.m.Subtasks)
	}
	if s := n.byID[SubtaskID(word)]; s != nil {
		return s.ID
	}
	if id, named := n.byWord[document.Fold(word)]; named {
		return id
	}
	if s := n.byID[SubtaskID(document.Slug(word, maxNewID))]; s != nil {
		return s.ID
	}
	return ""
}

// SubtaskCalled finds the subtask whose present name, or whose number in the plan, is some text or the id that would be
// made of it. It is nil unless there is just one.
func (m *Mission) SubtaskCalled(text string) (found *Subtask) {
	wanted := document.Slug(text, maxNewID)
	isWanted := func(alias string) bool { return wanted != "" && document.Slug(alias, maxNewID) == wanted }
	for i := range m.Subtasks {
		if !slices.ContainsFunc(checklist.Aliases(m.Subtasks[i].Name), isWanted) {
			continue
		}
		if found != nil {
			return nil
		}
		found = &m.Subtasks[i]
	}
	return found
}

// resolveLinks replaces the wikilinks among a subtask's dependencies with what they name.
func (n *nameResolver) resolveLinks(s *Subtask) {
	for i, entry := range s.DependsOn {
		if _, isLink := document.ParseWikilink(entry); isLink {
			s.DependsOn = slices.Clone(s.DependsOn)
			s.DependsOn[i] = n.dependencyNamed(entry)
		}
	}
}

// dependencyNamed turns a wikilink, an id or a name into an entry of a subtask's "depende_de". A link that is to none
// of the mission's subtasks is to another mission, whose entry ends in "/". Other words that name nothing give "".
func (n *nameResolver) dependencyNamed(text string) string {
	link, isLink := document.ParseWikilink(text)
	ref := ParseRef(text)
	if isLink {
		ref = refOf(link)
	}
	if ref.Mission != "" && ref.Subtask != "" {
		if isLink || ref.Mission.Valid() && ref.Subtask.Valid() {
			return ref.String()
		}
		return ""
	}
	word := string(ref.Mission) + string(ref.Subtask)
	if id := n.find(word); id != "" && len(link.Path) <= 1 {
		return string(id)
	}
	switch {
	case !isLink:
		return ""
	case ref.Mission == "":
		return word
	}
	return word + "/"
}

// Linked finds the mission or the subtask that some text would name as a wikilink in a mission.
func (b *Board) Linked(m *Mission, text string) (ref Ref, found bool) {
	entry := m.names().dependencyNamed("[[" + text + "]]")
	ref = b.Resolve(m, m.Dependency(entry))
	return ref, entry != "" && b.find(m, ref) != nil
}

// Resolve gives the ids of what a reference in a mission names, since a link often has other words: "Cimientos", a
// mission's name, or the name or the number of another mission's subtask. What fits several, or none, stays as it is.
func (b *Board) Resolve(from *Mission, ref Ref) Ref {
	typed := string(ref.Mission)
	if b.missions[ref.Mission] == nil && document.Slug(typed, len(typed)) != typed {
		ref.Mission = cmp.Or(b.indexByWords()[wordsKey(typed)], ref.Mission)
	}
	if ref.Subtask == "" || ref.Mission == from.ID {
		return ref
	}
	other := b.missions[ref.Mission]
	if other == nil || b.subtask(other, ref.Subtask) != nil {
		return ref
	}
	if s := other.SubtaskCalled(string(ref.Subtask)); s != nil {
		ref.Subtask = s.ID
	}
	return ref
}

// nameByID is the hint for a reference that fits several missions.
const nameByID i18n.Text = "name one of them by its id, or give the others another name"

// namesakes lists, for a message, the ids of the missions that a reference fits. It is empty unless there are several.
func (b *Board) namesakes(ref Ref) string {
	key := wordsKey(string(ref.Mission))
	if id, fits := b.indexByWords()[key]; !fits || id != "" || b.missions[ref.Mission] != nil {
		return ""
	}
	var ids []string
	for id, m := range b.missions {
		if wordsKey(string(id)) == key || wordsKey(m.Name) == key {
			ids = append(ids, string(id))
		}
	}
	slices.Sort(ids)
	return document.Shorten(strings.Join(ids, ", "), 200)
}

// indexByWords maps the words of each id and name to its mission. Words that several have map to the empty id.
func (b *Board) indexByWords() map[string]ID {
	if b.origin != nil {
		return b.origin.indexByWords()
	}
	if b.byWords == nil {
		b.byWords = map[string]ID{}
		for id, m := range b.missions {
			for _, key := range []string{wordsKey(string(id)), wordsKey(m.Name)} {
				if other, taken := b.byWords[key]; taken && other != id {
					b.byWords[key] = ""
				} else {
					b.byWords[key] = id
				}
			}
		}
	}
	return b.byWords
}

func wordsKey(text string) string { return strings.Join(document.Words(text), " ") }
