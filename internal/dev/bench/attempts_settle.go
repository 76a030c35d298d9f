package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	// Both histories have these missions, all merged, so that they differ only in their runs.
	pastMissions      = 100
	fewRuns, manyRuns = pastMissions, 10_000
	// pastRunSuffix takes the place of the random part of a generated run's id.
	pastRunSuffix = "-benchmarks"
)

// settling compares the time from an agent's exit to its subtask's commit, after many runs and after few. It does so
// with every run's record, as where no daemon has ever run, and then with those that a daemon leaves.
func (b *bench) settling() {
	short, long := b.projectWithRuns(fewRuns), b.projectWithRuns(manyRuns)
	ours, theirs := settleTimes(min(b.runs, 5), long, short)
	printRow(fmt.Sprintf("Settling a result after %d runs, with every run's record kept", manyRuns),
		ms(ours), fmt.Sprintf("after %d, %s", fewRuns, ms(theirs)), fmt.Sprintf("%.2f ×", float64(ours)/float64(theirs)))

	short.expireRecords()
	long.expireRecords()
	ours, theirs = settleTimes(min(b.runs, 11), long, short)
	printRatio(fmt.Sprintf("Settling a result after %d runs", manyRuns), ours, fmt.Sprint("after ", fewRuns), theirs, 1.5)
}

func settleTimes(runs int, long, short *project) (afterLong, afterShort time.Duration) {
	t := medians(runs,
		func(int) time.Duration { return long.attempt().settle },
		func(int) time.Duration { return short.attempt().settle })
	return t[0], t[1]
}

// projectWithRuns makes a small project with the commits and the records of some runs, and a remote with its branches.
func (b *bench) projectWithRuns(runs int) *project {
	p := b.newProject(fmt.Sprint("runs-", runs))
	p.code.write("README.md", "A project.\n")
	p.commitCode()
	p.addWorkspace()
	p.addRuns(runs)
	p.code.time("git", "gc", "--quiet")
	p.notes.time("git", "clone", "--quiet", "--bare", p.code.root, "remote.git")
	p.code.time("git", "remote", "add", "origin", p.notes.path("remote.git"))
	p.editConfig(func(config string) string { return config + "remote: origin\n" })
	p.code.time(b.mision, "sync")
	return p
}

// expireRecords runs a daemon until it has deleted the records of the merged missions' runs.
func (p *project) expireRecords() {
	serve := p.code.command(p.code.mision, "serve", "--listen=127.0.0.1:0")
	serve.Stderr = os.Stderr
	must(serve.Start())
	defer func() {
		must(serve.Process.Signal(os.Interrupt))
		must(serve.Wait())
	}()
	deadline := time.Now().Add(5 * time.Minute)
	for p.code.output("git", "for-each-ref", "--count=1", "refs/mision/runs/*"+pastRunSuffix) != "" {
		if time.Now().After(deadline) {
			panic("the daemon did not delete the records of merged missions")
		}
		time.Sleep(500 * time.Millisecond)
	}
}

// addRuns adds what some runs leave: their work, merged into the base, their records, and their commits in the workspace.
func (p *project) addRuns(count int) {
	runs := make([]pastRun, count)
	for n := range runs {
		runs[n] = pastRun{n: n, at: epoch.Add(time.Duration(n) * time.Minute)}
	}
	p.code.fastImport(func(out *bufio.Writer) {
		_, _ = out.WriteString("reset refs/heads/main\nfrom refs/heads/main^0\n") // Flush has the error
		for _, r := range runs {
			r.writeCommit(out, "refs/heads/main", "Write a file\n")
			writeFile(out, "work.txt", r.id())
		}
	})
	commits := strings.Fields(p.code.output("git", "rev-list", "--reverse", "main"))
	p.missions.fastImport(func(out *bufio.Writer) {
		_, _ = out.WriteString("reset refs/heads/misiones\nfrom refs/heads/misiones^0\n") // as above
		for n, r := range runs {
			r.base, r.work = commits[n], commits[n+1]
			r.writeTransitions(out)
			r.writeRecord(out)
		}
	})
}

// A pastRun is the nth run of a history. The runs go round the missions, and each completes its mission's one subtask.
type pastRun struct {
	n          int
	at         time.Time
	base, work string
}

func (r pastRun) id() string      { return r.at.Format("20060102T150405Z") + pastRunSuffix }
func (r pastRun) mission() string { return id(r.n % pastMissions) }
func (r pastRun) attempt() int    { return r.n/pastMissions + 1 }

func (r pastRun) writeCommit(out *bufio.Writer, ref, message string) {
	_, _ = fmt.Fprintf(out, "commit %s\ncommitter rocket <rocket@mision.invalid> %d +0000\ndata %d\n%s",
		ref, r.at.Unix(), len(message), message) // Flush has the error
}

// writeTransitions writes the commits that claim the subtask and complete it.
func (r pastRun) writeTransitions(out *bufio.Writer) {
	at := r.at.Format(time.RFC3339)
	write := func(event, from, to, trailers, keys, subtaskKeys string) {
		r.writeCommit(out, "refs/heads/misiones", fmt.Sprintf(
			"%[1]s/a: %[3]s → %[4]s\n\nMission: %[1]s\nSubtask: a\nEvent: %[2]s\nFrom: %[3]s\nTo: %[4]s\nActor: rocket\n"+
				"Run: %[5]s\nPartner: script\nTier: local\nAttempt: %[6]d\n%[7]s",
			r.mission(), event, from, to, r.id(), r.attempt(), trailers))
		writeFile(out, "control-mision/proyectos/"+r.mission()+"/mision.md", fmt.Sprintf(
			"---\nnombre: Past\nprioridad: media\ncreada_por: ana\ncreada_en: %[1]s\nestado: %[2]s\niniciada_en: %[1]s\n%[3]s"+
				"subtareas:\n  - {id: a, estado: %[2]s, iniciada_en: %[1]s, iniciada_por: rocket, intento: %[4]d, "+
				"ejecucion: %[5]s, partner: script, %[6]snombre: Write a file, tipo: codigo, asignada_a: rocket}\n---\n",
			at, to, keys, r.attempt(), r.id(), subtaskKeys))
	}
	write("start", "pendiente", "en_progreso", "Reserved-Tokens: 0\n", "", "")
	write("complete", "en_progreso", "completada",
		fmt.Sprintf("Tokens-In: 9000\nTokens-Out: 900\nWork-Commit: %s\nBase-Commit: %s\nChecks: tests\n", r.work, r.base),
		fmt.Sprintf("completada_en: %[1]s\ntrabajo: %[2]s\nintegrada_en: %[1]s\n", at, r.work),
		fmt.Sprintf("completada_en: %s, trabajo: %s, resultado: Done., ", at, r.work))
}

// writeRecord writes the run's record, which is a commit on top of its work.
func (r pastRun) writeRecord(out *bufio.Writer) {
	r.writeCommit(out, "refs/mision/runs/"+r.id(), fmt.Sprintf("%[1]s/a: run %[2]s, done\n\n"+
		`{"run":%[2]q,"task":{"Mission":%[1]q,"Subtask":"a"},"attempt":%[3]d,"agent":"rocket","partner":"script",`+
		`"tier":"local","ending":"done","text":"Done.","work":%[4]q,"start":%[5]q,"base":%[5]q,"ended":%[6]q}`+"\n",
		r.mission(), r.id(), r.attempt(), r.work, r.base, r.at.Format(time.RFC3339)))
	_, _ = fmt.Fprintf(out, "from %s\n", r.work) // Flush has the error
}
