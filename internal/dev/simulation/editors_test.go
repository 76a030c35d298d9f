package simulation

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"control-mision/internal/core/state"
	"control-mision/internal/rules/mission"
)

// openBuffer opens a mission in the person's editor, or reloads it.
func (w *world) openBuffer(c *clone) {
	it, _ := w.chooseMission(c, anyMission)
	c.buffers[it.Path] = c.Dir.Read(it.Path)
	w.logf(c, "opens %s", it.ID())
}

// save types into an open buffer, and writes it over whatever the file has become.
func (w *world) save(c *clone) {
	file, _ := choose(w, slices.Sorted(maps.Keys(c.buffers)))
	// A mission that was moved or deleted is not saved where it was: that would be a new one.
	if !c.has(file) {
		return
	}
	// An editor that overwrites an uncommitted edit destroys it before mision can see it.
	if slices.ContainsFunc(c.survey().Items, func(it *state.Item) bool { return it.Path == file && it.Dirty() }) {
		w.reconcile(c)
	}
	w.logf(c, "saves the open buffer of %s", file)
	c.buffers[file] = w.typeInto(c, c.buffers[file])
	c.Write(file, c.buffers[file])
	// With no daemon, the save waits for the next command or sync.
	if w.random.IntN(4) > 0 {
		w.reconcile(c)
	}
}

// editByHand changes a file as it is now.
func (w *world) editByHand(c *clone) {
	it, _ := w.chooseMission(c, anyMission)
	w.logf(c, "edits %s", it.ID())
	c.Write(it.Path, w.typeInto(c, c.Dir.Read(it.Path)))
	w.reconcile(c)
}

// typeInto adds a new text to a mission: as a paragraph, a comment, a key of one's own, a subtask or an item.
func (w *world) typeInto(c *clone, content string) string {
	words := w.newText(c)
	written := w.texts[len(w.texts)-1]
	written.typedIn = c
	place, _ := choose(w, []string{"end", "end", "top", "comment", "key", "subtask", "item"})
	if place == "subtask" && !strings.Contains(content, "\nsubtareas:\n  - ") {
		place = "end"
	}
	w.logf(c, "  types at the %s: %s", place, words)
	switch place {
	case "top":
		return strings.Replace(content, "\n---\n", "\n---\n"+words+"\n\n", 1)
	case "comment":
		return strings.Replace(content, "---\n", "---\n# "+words+"\n", 1)
	case "key":
		return strings.Replace(content, "---\n", "---\nkey_"+written.word+": "+words+"\n", 1)
	case "item":
		return content + "\n- [ ] " + words + "\n"
	case "subtask":
		return strings.Replace(content, "\nsubtareas:\n", "\nsubtareas:\n  - nombre: "+words+"\n", 1)
	}
	return content + "\n" + words + "\n"
}

// tick ticks an item of a checklist, in the person's open buffer if that has it, however stale it is.
func (w *world) tick(c *clone) {
	w.reconcile(c)
	it, ok := w.chooseMission(c, func(m *mission.Mission) bool {
		return m.Active() && strings.Contains(m.Body, "- [ ] ")
	})
	if !ok {
		return
	}
	sub, _ := choose(w, slices.DeleteFunc(slices.Clone(it.Current.Subtasks), func(s mission.Subtask) bool {
		return !strings.Contains(it.Current.Body, "- [ ] "+s.Name+"\n")
	}))
	item := "- [ ] " + sub.Name + "\n"
	if !strings.Contains(c.buffers[it.Path], item) {
		c.buffers[it.Path] = c.Dir.Read(it.Path)
	}
	w.logf(c, "ticks %s in %s", sub.Name, it.ID())
	c.buffers[it.Path] = strings.Replace(c.buffers[it.Path], item, "- [x] "+sub.Name+"\n", 1)
	c.Write(it.Path, c.buffers[it.Path])
	w.completed[mission.Ref{Mission: it.ID(), Subtask: sub.ID}] = true
	w.reconcile(c)
}

var paragraph = regexp.MustCompile(`(?m)^Note w\d+x by \w+\n`)

// erase reloads a mission and deletes a paragraph of anyone's, on purpose. It must stay deleted.
func (w *world) erase(c *clone) {
	w.reconcile(c)
	it, ok := w.chooseMission(c, func(m *mission.Mission) bool { return paragraph.MatchString(m.Body) })
	if !ok {
		return
	}
	line, _ := choose(w, paragraph.FindAllString(it.Current.Body, -1))
	w.logf(c, "erases from %s: %s", it.ID(), strings.TrimSpace(line))
	w.markRemoved(line)
	c.buffers[it.Path] = strings.ReplaceAll(c.Dir.Read(it.Path), "\n"+line, "\n")
	c.Write(it.Path, c.buffers[it.Path])
	w.reconcile(c)
	if content := c.Dir.Read(it.Path); strings.Contains(content, "\n"+line) {
		w.T.Fatalf("a deletion on purpose was undone:\n%s", content)
	}
}
