package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A size says how much a workspace of the sweep has of each thing.
type size map[dimension]int

// A dimension is something of which a workspace may have much.
type dimension string

const (
	// byMissions counts the missions beside those that the script names.
	byMissions dimension = "missions"
	// bySubtasks counts the subtasks of "workN", and the items in the task list of "listN".
	bySubtasks dimension = "subtasks"
	// byMessages counts the messages of "workN".
	byMessages dimension = "messages"
	byAgents   dimension = "agents"
	// byRuns counts the runs of the mission "past", and byHistory its other commits.
	byRuns    dimension = "runs"
	byHistory dimension = "history"
)

const missionsDir = "control-mision/proyectos"

// sweptWorkspace generates a workspace with a remote, and beside it the files that the script reads.
func (b *bench) sweptWorkspace(name string, s size) folder {
	outer := folder{b, filepath.Join(b.dir, name)}
	must(os.RemoveAll(outer.root))
	outer.write("agent.sh", "cat >/dev/null\necho $$ >work-$$.txt\necho Done.\n")
	outer.write("plan.json", `{"steps": [{"id": "one", "description": "Write the code"}]}`+"\n")
	outer.write("issues.jsonl", `{"id": "bd-1", "title": "An issue", "status": "open"}`+"\n")
	outer.write("backlog/tasks/task-1 - A-task.md", "---\nid: task-1\ntitle: A task\nstatus: To Do\n---\n")
	outer.time(b.mision, "init", "workspace")
	outer.time("git", "init", "--bare", "remote.git")

	w := folder{b, outer.path("workspace")}
	const config = "control-mision/config.yaml"
	settings := strings.Replace(string(mustValue(os.ReadFile(w.path(config)))), "\nsandbox: auto", "\nsandbox: off", 1)
	w.fastImport(func(out *bufio.Writer) {
		writeCommit(out, epoch, "Add the missions and the team\n", true)
		writeFile(out, config, settings+"remote: origin\npeople: [ana]\nchecks:\n  test: {run: [\"true\"]}\n")
		writeAgents(out, s[byAgents])
		writeLinkedMissions(out, s[byMissions])
		for round := range sweepRounds {
			writeSubjects(out, round, s)
		}
		writePast(out, s)
	})
	w.time("git", "remote", "add", "origin", outer.path("remote.git"))
	w.time(b.mision, "partner", "add", "script", "--kind", "command", "--disabled", "--", "sh", outer.path("agent.sh"))
	w.time(b.mision, "trust", "--yes")
	w.time(b.mision, "sync")
	commits := strings.Fields(w.output("git", "rev-parse", "HEAD~1", "HEAD"))
	outer.write("push", commits[0]+" "+commits[1]+" refs/heads/main\n")
	return w
}

// writeAgents writes one boss, and experts who each have a display name, and call the one before by theirs.
func writeAgents(out *bufio.Writer, count int) {
	var experts []string
	for i := range count {
		name := fmt.Sprint("expert", i)
		experts = append(experts, name)
		writeFile(out, "agents/"+name+"/SKILL.md", fmt.Sprintf(
			"---\nname: %s\nversion: 1.0.0\ntype: expert\ndescription: Knows topic %d.\n"+
				"persona:\n  display_name: Señora %[2]d\nkeywords: [topic%[2]d]\n"+
				"skills: [trabajar-mision]\nsynergies:\n  Señora %d: They share a desk\n---\n%s",
			name, i, (i+1)%count, body(i)))
	}
	writeFile(out, "agents/boss/SKILL.md", fmt.Sprintf(
		"---\nname: boss\nversion: 1.0.0\ntype: boss-agent\ndescription: Leads.\n"+
			"orchestrates:\n  experts: [%s]\n---\nLeads.\n",
		strings.Join(experts, ", ")))
}

// missionText is the file of a mission. Its keys follow the state.
func missionText(name, state, keys, text string) string {
	at := epoch.Format(time.RFC3339)
	if state != "pendiente" {
		keys = "iniciada_en: " + at + "\n" + keys
	}
	return fmt.Sprintf("---\nnombre: %s\nprioridad: media\ncreada_por: ana\ncreada_en: %s\nestado: %s\n%s---\n%s",
		name, at, state, keys, text)
}

func writeMission(out *bufio.Writer, name, state, keys, text string) {
	writeFile(out, missionsDir+"/"+name+"/mision.md", missionText("Misión "+name, state, keys, text))
}

func subtaskText(name, assignee string, after ...string) string {
	const format = "  - id: %s\n    estado: pendiente\n    tipo: codigo\n    asignada_a: %s\n    nombre: Paso %[1]s\n"
	text := fmt.Sprintf(format, name, assignee)
	if len(after) > 0 {
		text += "    depende_de: [" + strings.Join(after, ", ") + "]\n"
	}
	return text
}

// before says which of several things one depends on, or -1. A third are free, a third make a fan, and the
// rest a chain.
func before(i, count int) int {
	switch {
	case i < count/3:
		return -1
	case i < 2*count/3:
		return 0
	}
	return i - 1
}

// writeLinkedMissions writes missions that depend on each other, of which every tenth awaits approval.
func writeLinkedMissions(out *bufio.Writer, count int) {
	for i := range count {
		keys := ""
		if other := before(i, count); other >= 0 {
			keys = "depende_de: [" + id(other) + "]\n"
		}
		if i%10 == 5 {
			writeMission(out, id(i), "pendiente", keys, body(i)+"\n"+taskList(3))
			continue
		}
		keys += "subtareas:\n" + subtaskText("t0", "rocket") + subtaskText("t1", "ana", "t0")
		writeMission(out, id(i), "en_progreso", keys, body(i))
	}
}

func taskList(count int) string {
	var list strings.Builder
	for i := range count {
		fmt.Fprintf(&list, "- [ ] T%03d Step %d of the code", i, i)
		if other := before(i, count); other >= 0 {
			fmt.Fprintf(&list, " (depends on T%03d)", other)
		}
		list.WriteString("\n")
	}
	return list.String()
}

// writeSubjects writes the missions that one round of the script changes.
func writeSubjects(out *bufio.Writer, round int, s size) {
	name := func(stem string) string { return fmt.Sprint(stem, round) }
	var subtasks strings.Builder
	var all []string
	for i := range s[bySubtasks] {
		var after []string
		if other := before(i, s[bySubtasks]); other >= 0 {
			after = []string{fmt.Sprint("t", other)}
		}
		all = append(all, fmt.Sprint("t", i))
		subtasks.WriteString(subtaskText(all[i], "rocket", after...))
	}
	subtasks.WriteString(subtaskText("lead", "boss") + subtaskText("end", "rocket", all...))
	writeMission(out, name("work"), "en_progreso", "subtareas:\n"+subtasks.String(), body(1))
	writeMessages(out, name("work"), s[byMessages])
	writeMission(out, name("list"), "pendiente", "", taskList(s[bySubtasks]))
	writeMission(out, name("idea"), "pendiente", "", body(1))
	for _, stem := range []string{"code", "hand"} {
		writeMission(out, name(stem), "en_progreso", "subtareas:\n"+subtaskText("t0", "bulma"), body(1))
	}
}

// writeMessages writes comments, questions and their answers in turn.
func writeMessages(out *bufio.Writer, mission string, count int) {
	for i := range count {
		keys := []string{
			"de: ana\npara: rocket\ntipo: comentario",
			"de: ana\npara: rocket\ntipo: consulta\nsubtarea: t1",
			fmt.Sprintf("de: rocket\npara: ana\ntipo: respuesta\nresponde_a: %s-%d", mission, i-1),
		}[i%3]
		writeFile(out, fmt.Sprintf("%s/%s/mensajes/%[2]s-%d.md", missionsDir, mission, i),
			fmt.Sprintf("---\n%s\nenviado_en: %s\n---\nMessage %d.\n",
				keys, epoch.Add(time.Duration(i)*time.Second).Format(time.RFC3339), i))
	}
}

// writePast writes the mission "past", whose first subtask is started and given back again and again: by runs, which
// have their usage and their records, and then by a person.
func writePast(out *bufio.Writer, s size) {
	at := time.Now().Add(-time.Duration(2*s[byRuns]+s[byHistory]+60) * time.Second)
	pending := "subtareas:\n" + subtaskText("t0", "rocket")
	text := body(1) + "See [the notes](notes.md).\n"
	move := func(event, from, to, trailers, keys string) {
		at = at.Add(time.Second)
		writeCommit(out, at, fmt.Sprintf("past/t0: %[2]s → %[3]s\n\nMission: past\nSubtask: t0\n"+
			"Event: %[1]s\nFrom: %[2]s\nTo: %[3]s\nActor: rocket\n%s", event, from, to, trailers), false)
		writeMission(out, "past", "en_progreso", strings.Replace(pending, "pendiente\n", to+"\n"+keys, 1), text)
	}
	writeMission(out, "past", "en_progreso", pending, text)
	writeFile(out, missionsDir+"/past/notes.md", body(2))
	for i := range s[byRuns] + s[byHistory]/2 {
		keys := fmt.Sprintf("    intento: %d\n", i+1)
		claim, usage := "", ""
		if i < s[byRuns] {
			keys += fmt.Sprintf("    ejecucion: run%d\n    partner: script\n", i)
			run := fmt.Sprintf("Run: run%d\nPartner: script\nTier: local\nAttempt: %d\n", i, i+1)
			claim, usage = run+"Reserved-Tokens: 100\n", run+"Tokens-In: 80\nTokens-Out: 10\n"
			writeRunRecord(out, i, at)
		}
		move("start", "pendiente", "en_progreso", claim,
			keys+"    iniciada_por: rocket\n    iniciada_en: "+at.UTC().Format(time.RFC3339)+"\n")
		move("retry", "en_progreso", "pendiente", usage, keys)
	}
}

func writeRunRecord(out *bufio.Writer, i int, at time.Time) {
	record := fmt.Sprintf("past/t0: run run%d, failed\n\n"+
		`{"run":"run%[1]d","task":{"Mission":"past","Subtask":"t0"},"attempt":%d,"agent":"rocket","partner":"script",`+
		`"ending":"failed","ended":%q}`+"\n", i, i+1, at.Format(time.RFC3339))
	_, _ = fmt.Fprintf(out, "commit refs/mision/runs/run%d\ncommitter ana <ana@example.com> %d +0000\ndata %d\n%s",
		i, at.Unix(), len(record), record) // Flush has the error
}
