package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A shape says what to generate. Every tenth mission awaits approval, unless all are in groups.
type shape struct {
	missions, subtasks int
	// grouped puts the missions in folders of a hundred.
	grouped bool
}

type workspace struct {
	folder
	shape shape
	// used counts the approved missions that a measurement has changed.
	used int
}

// rareWord is in one body of a hundred.
const rareWord = "telescopio"

var (
	words = strings.Fields(
		"la migración del servicio necesita una revisión de los datos y su configuración antes de publicar cada versión para el equipo con pruebas",
	)
	epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

// body is 600 bytes of Spanish in short paragraphs.
func body(i int) string {
	random, text := rand.New(rand.NewPCG(uint64(i), 0)), "Objetivo"
	if i%100 == 0 {
		text += " " + rareWord
	}
	for n := 1; len(text) < 580; n++ {
		text += " " + words[random.IntN(len(words))]
		if n%25 == 0 {
			text += ".\n\nLuego"
		}
	}
	return text + strings.Repeat(".", max(599-len(text), 0)) + "\n"
}

func id(i int) string { return fmt.Sprintf("m%06d", i) }

func (s shape) file(i int) string {
	if s.grouped {
		return fmt.Sprintf("control-mision/proyectos/g%03d/%s/mision.md", i/100, id(i))
	}
	return "control-mision/proyectos/" + id(i) + "/mision.md"
}

func (s shape) pending(i int) bool { return i%10 == 9 && !s.grouped }

// text returns a mission's file after some transitions. Each subtask in turn starts, and then completes.
func (s shape) text(i, transitions int) string {
	var out strings.Builder
	at := func(step int) string { return s.when(i, step).Format(time.RFC3339) }
	fmt.Fprintf(&out, "---\nnombre: Misión %d\nprioridad: %s\ncreada_por: ana\ncreada_en: %s\n",
		i, []string{"baja", "media"}[i%2], at(0))
	if s.pending(i) {
		out.WriteString("estado: pendiente\n")
	} else {
		fmt.Fprintf(&out, "estado: en_progreso\niniciada_en: %s\n", at(0))
	}
	out.WriteString("subtareas:\n")
	for n := range s.subtasks {
		fmt.Fprintf(&out, "  - id: t%d\n", n)
		switch {
		case transitions > 2*n+1:
			fmt.Fprintf(&out, "    estado: completada\n    iniciada_en: %s\n    completada_en: %s\n    resultado: Hecho.\n",
				at(2*n+1), at(2*n+2))
		case transitions > 2*n:
			fmt.Fprintf(&out, "    estado: en_progreso\n    iniciada_en: %s\n", at(2*n+1))
		default:
			out.WriteString("    estado: pendiente\n")
		}
		fmt.Fprintf(&out, "    tipo: codigo\n    asignada_a: rocket\n    nombre: Paso %d\n    estimacion: 2h\n", n)
		if n > 0 {
			fmt.Fprintf(&out, "    depende_de: [t%d]\n", n-1)
		}
	}
	return out.String() + "---\n" + body(i)
}

func (s shape) when(i, step int) time.Time {
	return epoch.Add(time.Duration(step*s.missions+i) * time.Second)
}

// maxImport is the most missions to add with "git fast-import", whose time grows with the square of a folder's size.
const maxImport = 20_000

func (b *bench) workspace(name string, s shape) *workspace {
	w := &workspace{folder: folder{b, filepath.Join(b.dir, name)}, shape: s}
	must(os.RemoveAll(w.root))
	folder{b, b.dir}.time(b.mision, "init", name)
	if s.missions > maxImport {
		for i := range s.missions {
			w.write(s.file(i), s.text(i, 0))
		}
		w.time("git", "add", ".")
		w.time("git", "commit", "--quiet", "--message", "Add the missions")
		return w
	}
	w.fastImport(func(out *bufio.Writer) {
		writeCommit(out, epoch, "Add the missions\n", true)
		for i := range s.missions {
			writeFile(out, s.file(i), s.text(i, 0))
		}
	})
	return w
}

// reusableWorkspace generates a workspace for measurements that change nothing, or reuses one that -keep has kept.
func (b *bench) reusableWorkspace(name string, s shape, commits int) *workspace {
	name = fmt.Sprintf("%s-%d-%d", name, s.missions, commits)
	w := &workspace{folder: folder{b, filepath.Join(b.dir, name)}, shape: s}
	if _, err := os.Stat(w.path(".git/generated")); err == nil {
		return w
	}
	w = b.workspace(name, s)
	if commits > 0 {
		w.transitions(commits)
		w.time("git", "gc", "--quiet")
		w.time("git", "commit-graph", "write", "--reachable", "--changed-paths", "--split=replace")
	}
	w.write(".git/generated", "")
	return w
}

// fastImport adds commits through "git fast-import", and checks them out.
func (p folder) fastImport(write func(*bufio.Writer)) {
	cmd := p.command("git", "fast-import", "--quiet")
	input := mustValue(cmd.StdinPipe())
	must(cmd.Start())
	out := bufio.NewWriter(input)
	write(out)
	must(out.Flush())
	must(input.Close())
	must(cmd.Wait())
	p.time("git", "reset", "--hard", "--quiet")
	// git reads again every file that is as young as its index.
	time.Sleep(1100 * time.Millisecond)
	p.time("git", "status")
}

func writeCommit(out *bufio.Writer, at time.Time, message string, first bool) {
	_, _ = fmt.Fprintf(out, "commit refs/heads/main\ncommitter ana <ana@example.com> %d +0000\ndata %d\n%s",
		at.Unix(), len(message), message) // Flush has the error
	if first {
		_, _ = out.WriteString("from refs/heads/main^0\n")
	}
}

func writeFile(out *bufio.Writer, file, content string) {
	_, _ = fmt.Fprintf(out, "M 100644 inline %s\ndata %d\n%s\n", file, len(content), content) // Flush has the error
}

// transitions adds commits such as "task start" and "task done" make through the API, going round the missions.
func (w *workspace) transitions(count int) {
	w.fastImport(func(out *bufio.Writer) {
		for n := range count {
			i, step := n%w.shape.missions, n/w.shape.missions
			event, from, to := "start", "pendiente", "en_progreso"
			if step%2 == 1 {
				event, from, to = "complete", "en_progreso", "completada"
			}
			message := fmt.Sprintf("%[1]s/t%[2]d: %[4]s → %[5]s\n\nMission: %[1]s\nSubtask: t%[2]d\n"+
				"Event: %[3]s\nFrom: %[4]s\nTo: %[5]s\nActor: rocket\n", id(i), step/2, event, from, to)
			writeCommit(out, w.shape.when(i, step+1), message+requestTrailer(n), n == 0)
			writeFile(out, w.shape.file(i), w.shape.text(i, step+1))
		}
	})
}

// nextUnused returns an approved mission that no measurement has changed.
func (w *workspace) nextUnused() int {
	w.used++
	if w.shape.pending(w.used) {
		w.used++
	}
	return w.used
}

// backlogProject generates the same missions as tasks of Backlog.md.
func (w *workspace) backlogProject() folder {
	p := folder{w.bench, filepath.Join(w.dir, "backlog")}
	must(os.RemoveAll(p.root))
	p.write(
		"backlog/config.yml",
		"project_name: bench\ndefault_status: To Do\nstatuses: [\"To Do\", \"In Progress\", \"Done\"]\nauto_commit: true\nremote_operations: false\n",
	)
	p.time("git", "init")
	p.time("git", "add", ".")
	p.time("git", "commit", "--message", "Start")
	p.fastImport(func(out *bufio.Writer) {
		writeCommit(out, epoch, "Add the tasks\n", true)
		for i := range w.shape.missions {
			writeFile(out, fmt.Sprintf("backlog/tasks/task-%d - Mision-%d.md", i+1, i), fmt.Sprintf(
				"---\nid: task-%d\ntitle: Misión %d\nstatus: To Do\nassignee: [rocket]\ncreated_date: '2026-01-01'\ndependencies: []\npriority: %s\n---\n\n## Description\n\n%s",
				i+1,
				i,
				[]string{"low", "medium"}[i%2],
				body(i),
			))
		}
	})
	return p
}
