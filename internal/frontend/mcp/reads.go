package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"control-mision/internal/core/state"
	"control-mision/internal/core/status"
	"control-mision/internal/core/timeline"
	"control-mision/internal/rules/mission"
	"control-mision/internal/store/history"
)

// The limits keep an answer from filling a model's context.
const (
	maxListed   = 50
	maxMessages = 30
	maxLog      = 30
)

type listInput struct {
	Text   string `json:"text,omitempty" jsonschema:"words that must all be in it"`
	State  string `json:"state,omitempty"`
	Agent  string `json:"agent,omitempty" jsonschema:"who has one of its subtasks"`
	Tag    string `json:"tag,omitempty"`
	Owner  string `json:"owner,omitempty"`
	Group  string `json:"group,omitempty" jsonschema:"its folder"`
	Due    string `json:"due,omitempty" jsonschema:"by a date, or within e.g. 7d"`
	Offset uint   `json:"offset,omitempty"`
}

type summary struct {
	ID       mission.ID       `json:"id"`
	Name     string           `json:"nombre"`
	State    mission.State    `json:"estado"`
	Priority mission.Priority `json:"prioridad"`
	Progress string           `json:"progress"`
}

type listing struct {
	Total    int       `json:"total"`
	Missions []summary `json:"missions"`
}

type readInput struct {
	Mission string `json:"mission" jsonschema:"its id; ID/SUB adds that subtask's conversation"`
	History bool   `json:"history,omitempty" jsonschema:"add the latest events"`
}

type missionDetail struct {
	state.Detail
	state.Discussion
	Waiting []status.Reason `json:"waiting_for"`
	Log     []history.Entry `json:"history,omitempty"`
}

type inboxInput struct {
	Mission string `json:"mission,omitempty" jsonschema:"list everyone's messages about this mission instead"`
	All     bool   `json:"all,omitempty" jsonschema:"include those already dealt with"`
}

type inbox struct {
	Total    int             `json:"total"`
	Messages []state.Message `json:"messages"`
}

type docInput struct {
	Name    string `json:"name,omitempty" jsonschema:"a path, or part of a name"`
	Section string `json:"section,omitempty" jsonschema:"a heading"`
}

func (s *Server) addReadTools(server *sdk.Server) {
	addTool(s, server, reading, "list_missions", fmt.Sprintf("List or search missions, most urgent first, %d at a time.",
		maxListed), s.list)
	addTool(s, server, reading, "read_mission",
		"Read a mission: its text, its subtasks with their results, and what it waits for.", s.read)
	addTool(s, server, reading, "read_messages",
		fmt.Sprintf("Read your unread messages: orders, questions and answers. Gives the newest %d.", maxMessages), s.inbox)
	addTool(s, server, reading, "read_doc",
		"Read a document of the workspace, or one section. With no name, list them with their headings.", s.doc)
}

func (s *Server) list(ctx context.Context, in listInput) (listing, error) {
	view, err := s.Store.Read(ctx)
	if err != nil {
		return listing{}, err
	}
	missions, err := view.List(state.Query{
		States: strings.FieldsFunc(in.State, func(r rune) bool { return r == ',' }), Agent: in.Agent, Text: in.Text,
		Tags: strings.Split(in.Tag, ","), Owner: in.Owner, Group: in.Group, Due: in.Due,
	})
	out := listing{len(missions), []summary{}}
	for _, m := range missions[min(in.Offset, uint(len(missions))):] {
		done, total := m.Progress()
		out.Missions = append(out.Missions, summary{m.ID, m.Name, m.State, m.Priority, fmt.Sprintf("%d/%d", done, total)})
		if len(out.Missions) == maxListed {
			break
		}
	}
	return out, err
}

func (s *Server) read(ctx context.Context, in readInput) (out missionDetail, err error) {
	view, err := s.Store.Read(ctx)
	if err != nil {
		return out, err
	}
	out.Detail, err = view.Show(string(mission.ParseRef(in.Mission).Mission))
	if err != nil {
		return out, err
	}
	out.Discussion, err = view.Discussion(in.Mission)
	if err != nil {
		return out, err
	}
	out.Messages = out.Messages[max(0, len(out.Messages)-maxMessages):]
	why, err := status.Explain(ctx, s.Store, in.Mission)
	if err != nil {
		return out, err
	}
	out.Waiting = why.Reasons
	if in.History {
		out.Log, err = timeline.Log(ctx, view, in.Mission, maxLog)
	}
	return out, err
}

func (s *Server) inbox(ctx context.Context, in inboxInput) (inbox, error) {
	messages, err := s.messages(ctx, in)
	return inbox{len(messages), messages[max(0, len(messages)-maxMessages):]}, err
}

func (s *Server) messages(ctx context.Context, in inboxInput) ([]state.Message, error) {
	if in.Mission == "" {
		return s.Store.Inbox(ctx, state.MailFilter{To: s.As, Unread: !in.All})
	}
	view, err := s.Store.Read(ctx)
	if err != nil {
		return nil, err
	}
	return view.Messages(state.MailFilter{Mission: string(mission.ParseRef(in.Mission).Mission)})
}

func (s *Server) doc(_ context.Context, in docInput) ([]state.Doc, error) {
	if cmp.Or(in.Name, in.Section) == "" {
		return s.Store.ListDocs(), nil
	}
	doc, err := s.Store.ReadDoc(in.Name, in.Section)
	return []state.Doc{doc}, err
}
