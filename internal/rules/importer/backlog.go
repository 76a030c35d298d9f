package importer

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
	checklists "control-mision/internal/rules/checklist"
	"control-mision/internal/rules/filename"
	"control-mision/internal/rules/mission"
)

// taskFolders has the live tasks first, so that they keep their ids when an archived one has the same.
var taskFolders = []string{"tasks", "completed", "drafts", "archive/tasks", "archive/drafts"}

var taskKeys = document.NewVocabulary(document.Term{Name: "title", Prose: true})

// ReadBacklog reads a Backlog.md project, its backlog folder, or one folder of tasks. The name is for the report.
func ReadBacklog(name string, files fs.FS, order document.DateOrder) (*Export, error) {
	holds := func(root string) bool {
		return slices.ContainsFunc(taskFolders, func(folder string) bool {
			info, err := fs.Stat(files, path.Join(root, folder))
			return err == nil && info.IsDir()
		})
	}
	b := &backlog{Export: Export{format: Backlog}, name: name, files: files, order: order}
	roots, folders := []string{"backlog", ".backlog", "."}, []string{"."}
	if i := slices.IndexFunc(roots, holds); i >= 0 {
		folders = nil
		for _, folder := range taskFolders {
			folders = append(folders, path.Join(roots[i], folder))
		}
		b.reportOthers(roots[i])
	}
	for _, folder := range folders {
		if err := fs.WalkDir(files, folder, b.visit); err != nil {
			return nil, err
		}
	}
	if !b.found {
		return nil, mission.Refuse(`give the project's folder, or the "backlog" folder that holds "tasks"`,
			"%s holds no Backlog.md task", name)
	}
	return &b.Export, nil
}

type backlog struct {
	Export
	name  string
	files fs.FS
	order document.DateOrder
	size  int
	found bool
}

func (b *backlog) reportOthers(root string) {
	for _, folder := range []string{"docs", "decisions", "milestones"} {
		if entries, _ := fs.ReadDir(b.files, path.Join(root, folder)); len(entries) > 0 {
			b.pass(path.Join(root, folder),
				i18n.Textf("only tasks are imported, and not the files in this folder (%d)", len(entries)))
		}
	}
}

func (b *backlog) pass(file string, why i18n.Text) {
	b.problems = append(b.problems,
		document.Diagnostics{document.Top.Warning("not-a-task", why, "copy by hand what is wanted of it")}.In(
			path.Join(b.name, file))...)
}

func (b *backlog) visit(file string, d fs.DirEntry, err error) error {
	original, isCopy := filename.IsCopy(path.Base(file), func(name string) bool {
		_, err := fs.Stat(b.files, path.Join(path.Dir(file), name))
		return err == nil
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return mission.Refuse("check its permissions", "%s cannot be read: %v", b.name, err)
	case file != "." && strings.HasPrefix(d.Name(), "."):
		if d.IsDir() {
			return fs.SkipDir
		}
	case d.IsDir():
	case isCopy:
		b.problems = append(b.problems, filename.CopyWarning(path.Join(b.name, file), original)...)
	case !strings.EqualFold(path.Ext(file), ".md") || strings.EqualFold(d.Name(), "readme.md"):
		b.pass(file, "it is not a task, and is not imported")
	case len(b.records) == MaxRecords || b.size > MaxSize:
		return tooLarge()
	default:
		r := record{path: path.Join(b.name, file)}
		b.read(&r, file, d)
		b.records = append(b.records, r)
	}
	return nil
}

func (b *backlog) read(r *record, file string, d fs.DirEntry) {
	// A link could bring any file of this machine into a commit.
	if info, err := d.Info(); err != nil || !info.Mode().IsRegular() {
		r.refuse(document.Top.Error("unreadable", "it is not a regular file", "put the file itself in its place"))
		return
	} else if info.Size() > document.MaxSize {
		r.refuse(document.TooLarge())
		return
	}
	data, err := fs.ReadFile(b.files, file)
	if err != nil {
		r.refuse(document.Top.Error("unreadable", i18n.Of(err), "check its permissions"))
		return
	}
	b.size += len(data)
	doc, problems := document.Parse(data, taskKeys)
	if doc == nil {
		doc = salvage(data)
		if doc == nil {
			r.refuse(problems.Errors()[0])
			return
		}
	}
	r.readTask(doc, b.order)
	b.found = b.found || r.id != ""
	if r.id == "" {
		stem, _, _ := strings.Cut(strings.TrimSuffix(d.Name(), path.Ext(file)), " - ")
		r.id = line(stem)
		r.warn("no-id", "nothing is lost", "it has no id, and takes its file's name")
	}
	if problems.Failed() {
		first := problems.Errors()[0]
		r.notes = append(r.notes, r.at(document.Position{Line: first.Line, Column: first.Column}.Warning(
			"invalid-yaml", i18n.Textf("the frontmatter is not valid, and was read key by key: %s", first.Message),
			"compare the mission with this file")))
	}
	folders := strings.Split(path.Dir(file), "/")
	r.draft = r.draft || slices.Contains(folders, "drafts")
	if slices.Contains(folders, "archive") && r.state.Open() {
		r.keep("archived as", string(r.state))
		r.state = mission.Cancelled
	}
}

var (
	frontmatter = document.Pattern(`(?s)\A\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\z)(.*)`)
	topKey      = document.Pattern(`(?m)^([\w-]+):`)
)

// salvage reads each key of a broken frontmatter alone, so that one fault loses no other. A value that is not YAML is text.
func salvage(data []byte) *document.Document {
	text, _ := document.Decode(data)
	parts := frontmatter().FindStringSubmatch(strings.ReplaceAll(text, "\r\n", "\n"))
	if parts == nil {
		return nil
	}
	root, matter := &document.Node{Kind: document.Map}, parts[1]
	keys := topKey().FindAllStringSubmatchIndex(matter, -1)
	for i, at := range keys {
		end := len(matter)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		field := document.Field{Key: matter[at[2]:at[3]], Value: document.Text(strings.TrimSpace(matter[at[1]:end]))}
		if alone, _ := document.ParseYAML([]byte(matter[at[0]:end]), taskKeys); alone != nil && len(alone.Root.Fields) == 1 {
			field = alone.Root.Fields[0]
		}
		root.Fields = append(root.Fields, field)
	}
	if len(keys) == 0 {
		return nil
	}
	return &document.Document{Root: root, Body: parts[2]}
}

func (r *record) readTask(doc *document.Document, order document.DateOrder) {
	// Each key is removed as it is mapped, so that what is left is what was not.
	left := slices.Clone(doc.Root.Fields)
	take := func(keys ...string) *document.Node {
		i := slices.IndexFunc(left, func(f document.Field) bool { return slices.Contains(keys, strings.ToLower(f.Key)) })
		if i < 0 {
			return nil
		}
		value := left[i].Value
		left = slices.Delete(left, i, i+1)
		return value
	}
	text := func(keys ...string) string { return line(flatten(take(keys...))) }
	r.id, r.title, r.text = text("id"), text("title"), prose(doc.Body)
	r.setState(text("status"))
	r.setPriority(text("priority"))
	r.parent, r.needs = text("parent_task_id", "parent"), names(take("dependencies"))
	r.creator = strings.TrimPrefix(text("reporter"), "@")
	r.labels = append(names(take("labels")), names(take("type"))...)
	for _, name := range names(take("assignee", "assignees")) {
		r.assignees = append(r.assignees, lines([]string{strings.TrimPrefix(name, "@")})...)
	}
	r.created = r.date("created_date", text("created_date"), order, false)
	r.updated = r.date("updated_date", text("updated_date"), order, false)
	r.closed = r.date("completed_date", text("completed_date"), order, false)
	r.due = r.date("due_date", text("due_date"), order, true)
	for _, f := range left {
		r.keep(f.Key, flatten(f.Value))
	}
	for _, section := range document.Sections(r.text) {
		_, content, _ := strings.Cut(section.Text, "\n")
		switch document.Squash(section.Title) {
		case "acceptancecriteria":
			r.criteria = append(r.criteria, checklist(content)...)
		case "finalsummary":
			r.result = cmp.Or(r.result, prose(marker().ReplaceAllString(content, "")))
		}
	}
}

var (
	marker    = document.Pattern(`(?m)^<!-- [A-Z_:]+:(BEGIN|END) -->$`)
	numbering = document.Pattern(`^#\d+ `)
)

func checklist(text string) (items []string) {
	for _, box := range checklists.ReadFlat(text).Items {
		items = append(items, numbering().ReplaceAllString(box.Text, ""))
	}
	return lines(items)
}

// names reads a list, or one value with commas. Of a salvaged list it drops the punctuation.
func names(n *document.Node) (found []string) {
	if n != nil && n.Kind == document.Scalar {
		for _, name := range strings.FieldsFunc(n.Text, func(r rune) bool { return r == ',' || r == '\n' }) {
			found = append(found, strings.Trim(name, ` -[]'"`))
		}
		return lines(found)
	}
	for _, item := range document.Items(n) {
		found = append(found, flatten(item))
	}
	return lines(found)
}

func flatten(n *document.Node) string {
	if n == nil {
		return ""
	}
	var parts []string
	for _, item := range n.Items {
		parts = append(parts, flatten(item))
	}
	for _, f := range n.Fields {
		parts = append(parts, f.Key+": "+flatten(f.Value))
	}
	if n.Kind == document.Scalar {
		return n.Text
	}
	return strings.Join(parts, ", ")
}
