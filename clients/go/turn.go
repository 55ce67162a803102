package minime

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"
)

// An update is a session update, or the tool call of a request for permission.
type update struct {
	SessionUpdate                         string
	ToolCallID, Name, Kind, Title, Status string
	RawInput                              map[string]any
	Content                               json.RawMessage
	Meta                                  struct {
		Minime struct {
			Text    string
			Verdict *Verdict
		}
	} `json:"_meta"`
}

// A turn queues events without limit, so that a slow consumer never holds up the reading of responses.
type turn struct {
	ctx     context.Context
	arrived chan struct{}

	// Written only by the goroutine that reads from mm.
	text  strings.Builder
	calls map[string]ToolCall

	mu     sync.Mutex
	events []Event
}

func newTurn(ctx context.Context) *turn {
	return &turn{ctx: ctx, arrived: make(chan struct{}, 1), calls: map[string]ToolCall{}}
}

func (t *turn) hear(u update) {
	var chunk struct{ Text string }
	_ = json.Unmarshal(u.Content, &chunk) // the content of a tool call is a list, which merge reads
	var event Event
	switch u.SessionUpdate {
	case "agent_message_chunk":
		event = Event{Type: EventText, Text: chunk.Text}
		t.text.WriteString(chunk.Text)
	case "agent_thought_chunk":
		event = Event{Type: EventThought, Text: chunk.Text}
	case "tool_call", "tool_call_update":
		event = Event{Type: EventTool, Call: t.merge(u)}
	default:
		return
	}
	t.mu.Lock()
	t.events = append(t.events, event)
	t.mu.Unlock()
	select {
	case t.arrived <- struct{}{}:
	default:
	}
}

func (t *turn) take() (events []Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	events, t.events = t.events, nil
	return events
}

// merge lays an update, which names only what changed, over what is known of the call.
func (t *turn) merge(u update) ToolCall {
	call := t.calls[u.ToolCallID]
	call.ID = u.ToolCallID
	call.Name, call.Kind = cmp.Or(u.Name, call.Name), cmp.Or(u.Kind, call.Kind)
	call.Title, call.Status = cmp.Or(u.Title, call.Title), cmp.Or(u.Status, call.Status)
	if u.RawInput != nil {
		call.Input = u.RawInput
	}
	var content []struct {
		Type string
		Diff
	}
	if json.Unmarshal(u.Content, &content) == nil {
		call.Text, call.Verdict, call.Diffs = u.Meta.Minime.Text, u.Meta.Minime.Verdict, nil
		for _, item := range content {
			if item.Type == "diff" {
				call.Diffs = append(call.Diffs, item.Diff)
			}
		}
	}
	t.calls[call.ID] = call
	return call
}
