// Package minime drives the mm coding agent from Go.
//
// It starts "mm -acp", which it finds on the PATH or through MM_BIN.
package minime

import (
	"context"
	"encoding/json"
	"iter"
	"log"
	"path/filepath"
	"sync"
	"sync/atomic"
)

const methodNotFound = -32601

// An Agent is one mm process, with one conversation and one turn at a time.
// Its methods may be called from any goroutine.
type Agent struct {
	options Options
	mm      process
	session atomic.Value // string
	turn    atomic.Pointer[turn]
}

// Start runs mm and opens a conversation. The context covers only that; the caller must call [Agent.Close].
func Start(ctx context.Context, options Options) (*Agent, error) {
	cwd, err := filepath.Abs(options.Cwd)
	if err != nil {
		return nil, err
	}
	options.Cwd = cwd
	args := []string{"-acp", cwd}
	if options.Config != "" {
		args = append(args, "--config="+options.Config)
	}
	a := &Agent{options: options}
	if err := a.mm.start(args, a.receive, options.OnStderr); err != nil {
		return nil, err
	}
	hello := object{"protocolVersion": 1, "clientCapabilities": object{"session": object{"notices": object{}}}}
	if err = a.mm.request("initialize", hello)(ctx, &struct{}{}); err == nil {
		err = a.newSession(ctx)
	}
	if err != nil {
		a.mm.close()
		return nil, err
	}
	return a, nil
}

// Complete runs one turn. If ctx ends first, it returns the text so far, the stop reason "cancelled" and no error.
func (a *Agent) Complete(ctx context.Context, prompt string) (Result, error) {
	return a.run(ctx, prompt, func(Event) bool { return true })
}

// Stream runs one turn and yields its events. The last is an [EventEnd], or an error.
// Leaving the loop early cancels the turn.
func (a *Agent) Stream(ctx context.Context, prompt string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		wanted := true
		result, err := a.run(ctx, prompt, func(event Event) bool {
			wanted = yield(event, nil)
			return wanted
		})
		if wanted && err != nil {
			yield(Event{}, err)
		} else if wanted {
			yield(Event{Type: EventEnd, Result: result}, nil)
		}
	}
}

// Reset begins a new conversation.
func (a *Agent) Reset(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // stopping half way would leave no conversation at all
	if err := a.mm.request("session/close", object{"sessionId": a.session.Load()})(ctx, &struct{}{}); err != nil {
		return err
	}
	return a.newSession(ctx)
}

// Close ends mm and all that it started.
func (a *Agent) Close() error {
	a.mm.close()
	return nil
}

func (a *Agent) newSession(ctx context.Context) error {
	var opened struct{ SessionID string }
	params := object{"cwd": a.options.Cwd, "mcpServers": []any{}, "_meta": object{"minime": object{"commands": false}}}
	err := a.mm.request("session/new", params)(ctx, &opened)
	a.session.Store(opened.SessionID)
	return err
}

func (a *Agent) run(ctx context.Context, prompt string, consume func(Event) bool) (result Result, err error) {
	if ctx.Err() != nil {
		return Result{StopReason: "cancelled"}, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := newTurn(ctx)
	if !a.turn.CompareAndSwap(nil, t) {
		return Result{}, ErrBusy
	}
	defer a.turn.Store(nil)

	session := a.session.Load()
	await := a.mm.request("session/prompt", object{"sessionId": session, "prompt": []object{{"type": "text", "text": prompt}}})
	over := make(chan struct{})
	var helpers sync.WaitGroup
	helpers.Go(func() {
		defer close(over)
		if err = await(context.Background(), &result); err == nil {
			result.Text = t.text.String()
		}
	})
	helpers.Go(func() {
		select {
		case <-over:
		case <-ctx.Done():
			a.mm.send(object{"method": "session/cancel", "params": object{"sessionId": session}})
		}
	})
	// However the consumer leaves, mm is idle afterwards, and no late cancel can hit the next turn.
	defer func() {
		cancel()
		helpers.Wait()
	}()

	for running := true; running; {
		select {
		case <-t.arrived:
		case <-over:
			running = false
		}
		for _, event := range t.take() {
			if !consume(event) {
				return
			}
		}
	}
	return
}

func (a *Agent) receive(m message) {
	var params struct{ Update, ToolCall update }
	t := a.turn.Load()
	understood := t != nil && json.Unmarshal(m.Params, &params) == nil
	switch {
	case understood && m.Method == "session/update":
		t.hear(params.Update)
	case understood && m.Method == "session/request_permission":
		go a.ask(t.ctx, m.ID, t.merge(params.ToolCall))
	case m.ID != nil:
		go a.mm.send(object{"id": m.ID, "error": object{"code": methodNotFound, "message": "Method not found"}})
	}
}

func (a *Agent) ask(ctx context.Context, id json.RawMessage, call ToolCall) {
	outcome := object{"outcome": "selected", "optionId": "reject_once"}
	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("minime: the permission callback panicked, so the call is refused: %v", cause)
		}
		if ctx.Err() != nil {
			outcome = object{"outcome": "cancelled"}
		}
		a.mm.send(object{"id": id, "result": object{"outcome": outcome}})
	}()
	if a.options.OnPermission != nil && a.options.OnPermission(ctx, call) == Allow {
		outcome["optionId"] = "allow_once"
	}
}
