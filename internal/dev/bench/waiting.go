package main

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// manyRuns compares the CPU time of "mision run", with all that it starts, on 40 missions and on 4.
func (b *bench) manyRuns() {
	run := func(missions int) trial {
		return func(int) time.Duration {
			w := b.workspace("many-runs", shape{})
			w.enablePartner()
			for i := range missions {
				w.writeCodeMission(id(i))
			}
			cmd := w.command(b.mision, "run")
			timeCommand(cmd)
			for i := range missions {
				if !w.isCompleted(id(i)) {
					panic("mision run did not complete " + id(i))
				}
			}
			return cpuTime(cmd.ProcessState)
		}
	}
	t := medians(min(b.runs, 3), run(40), run(4))
	printRatio("`run` on 40 missions, in CPU time", t[0], "on 4", t[1], 12)
}

// busySave compares a save in a workspace that has missions awaiting merge and runs under way with one in a workspace
// that has neither.
func (b *bench) busySave() {
	const waiting, running = 500, 4
	saves := 2 * b.runs
	edited := shape{missions: 2 * saves, subtasks: 1}
	busy, calm := b.workspace("busy", edited), b.workspace("calm", edited)
	busy.addAwaitingMerge(waiting)
	for _, w := range []*workspace{busy, calm} {
		w.giveAllToAPerson()
		w.enablePartner()
	}
	defer calm.startDaemon().stop()
	defer busy.startDaemon().stop()
	for i := range running {
		held := fmt.Sprint("held-", i)
		busy.writeCodeMission(held)
		b.waitFor("a run", func() bool { return strings.Contains(busy.content(fileOfMission(held)), "ejecucion:") })
	}
	time.Sleep(7 * time.Second) // those saves settle
	t := medians(saves, busy.timeSave, calm.timeSave)
	printRatio(fmt.Sprintf("A save to its commit, with %d missions awaiting merge and %d runs", waiting, running),
		t[0], "with none", t[1], 1.5)
}

// timeSave starts a subtask by an edit, and times the daemon's commit of that.
func (w *workspace) timeSave(int) time.Duration {
	before, started := w.head(), time.Now()
	w.edit(w.nextUnused(), "    estado: pendiente", "    estado: en_progreso")
	for w.head() == before {
		time.Sleep(time.Millisecond)
		if time.Since(started) > time.Minute {
			panic("the daemon did not commit a save")
		}
	}
	defer time.Sleep(250 * time.Millisecond) // a person's next save is no sooner
	return time.Since(started)
}

// giveAllToAPerson assigns the generated missions' subtasks to someone whom no partner works for.
func (w *workspace) giveAllToAPerson() {
	w.fastImport(func(out *bufio.Writer) {
		writeCommit(out, epoch, "Assign the missions\n", true)
		for i := range w.shape.missions {
			writeFile(out, w.shape.file(i), strings.ReplaceAll(w.shape.text(i, 0), "asignada_a: rocket", "asignada_a: bea"))
		}
	})
	w.reconfigure("retries: 2", "retries: 2\npeople: {bea: {email: bea@example.com}}")
}

// addAwaitingMerge adds copies of what one real run leaves: a mission's folder, and its branch. Each branch leaves the
// base at another commit.
func (w *workspace) addAwaitingMerge(count int) {
	const name = "finished-x"
	model := w.workspace("finished", shape{})
	model.enablePartner()
	model.writeCodeMission(name)
	model.time(w.mision, "run")
	files := strings.Fields(model.output("git", "ls-files", "control-mision/proyectos/"+name))
	work := model.output("git", "rev-parse", "mision/"+name)
	copyName := func(i int) string { return "finished-" + strconv.Itoa(i) }
	w.fastImport(func(out *bufio.Writer) {
		for i := range count {
			writeCommit(out, epoch, "Start "+copyName(i)+"\n", i == 0)
			writeFile(out, fileOfMission(copyName(i)), "---\nnombre: M\n---\n")
			_, _ = fmt.Fprintf(out, "commit refs/heads/mision/%s\ncommitter ana <ana@example.com> %d +0000\n"+
				"data 5\nWork\nfrom refs/heads/main\n", copyName(i), epoch.Unix()) // Flush has the error
			writeFile(out, copyName(i)+".txt", "done\n")
		}
	})
	w.fastImport(func(out *bufio.Writer) {
		writeCommit(out, epoch, "Finish the missions\n", true)
		for i := range count {
			rename := strings.NewReplacer(name, copyName(i), work, w.output("git", "rev-parse", "mision/"+copyName(i)))
			for _, file := range files {
				writeFile(out, rename.Replace(file), rename.Replace(model.content(file)))
			}
		}
	})
}
