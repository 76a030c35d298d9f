package mission

import "control-mision/internal/base/document"

// position is where a map has a key, or else where the map starts.
func position(n *document.Node, words *document.Vocabulary, name string) document.Position {
	if i := words.Find(n, name); i >= 0 && name != "" {
		return n.Fields[i].Position
	}
	if n.Line == 0 {
		return document.Top
	}
	return n.Position
}

func subtaskList(root *document.Node) *document.Node {
	if i := Keys.Find(root, subtasksTerm.Name); i >= 0 {
		return root.Fields[i].Value
	}
	return nil
}

// subtaskNodes maps ids to the subtasks' nodes in a tree, which is the file's own or a clone of it.
func (f *File) subtaskNodes(root *document.Node) map[SubtaskID]*document.Node {
	nodes := subtaskItems(subtaskList(root))
	byID := make(map[SubtaskID]*document.Node, len(f.Subtasks))
	for i := range f.Subtasks {
		byID[f.Subtasks[i].ID] = nodes[i]
	}
	return byID
}

// Nodes maps each subtask's id to its YAML node, and the empty id to the root. The nodes must not be changed.
func (f *File) Nodes() map[SubtaskID]*document.Node {
	nodes := f.subtaskNodes(f.doc.Root)
	nodes[""] = f.doc.Root
	return nodes
}

// ItemOn finds the subtask whose item of the checklist starts on a line of the file. It is empty if there is none.
func (f *File) ItemOn(line int) SubtaskID {
	p := pairNow(f.Mission)
	for i, item := range p.Items {
		if f.doc.BodyLine()+item.Line == line {
			return p.Pairs[i].ID
		}
	}
	return ""
}

// Locate turns findings into diagnostics, with their lines and columns. If f is nil, they are all at the top.
func (f *File) Locate(findings []Finding) (problems document.Diagnostics) {
	root := &document.Node{}
	var items map[SubtaskID]*document.Node
	if f != nil {
		root = f.doc.Root
		items = f.subtaskNodes(root)
	}
	for _, finding := range findings {
		at := position(root, Keys, finding.Key)
		if item := items[finding.Subtask]; item != nil {
			at = position(item, SubtaskKeys, finding.Key)
		}
		if f != nil && finding.BodyLine > 0 {
			at = document.Position{Line: f.doc.BodyLine() + finding.BodyLine - 1, Column: 1}
		}
		problem := at.Error(finding.Code, finding.Message, finding.Hint)
		problem.Severity = finding.Severity
		problems = append(problems, problem)
	}
	return problems
}

// LocateIn returns the position of a finding in a list that ReadSubtasks has read.
func LocateIn(list *document.Node, subtasks []Subtask, finding Finding) document.Position {
	for i, item := range subtaskItems(list) {
		if subtasks[i].ID == finding.Subtask {
			return position(item, SubtaskKeys, finding.Key)
		}
	}
	return document.Top
}
