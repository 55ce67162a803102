// The Go client under the orders that tests/support/clients.py describes.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"minime"
)

type order struct {
	Do, Config, Cwd, Prompt, How, Answer string
	Asks                                 bool
	Prompts                              []string
}

type report = map[string]any

type decider = func(context.Context, minime.ToolCall) minime.Decision

var (
	agent  *minime.Agent
	decide atomic.Value
	stderr []string
)

func start(o order) (err error) {
	stderr = nil
	options := minime.Options{Config: o.Config, Cwd: o.Cwd, OnStderr: func(line string) { stderr = append(stderr, line) }}
	if o.Asks {
		options.OnPermission = func(ctx context.Context, call minime.ToolCall) minime.Decision {
			return decide.Load().(decider)(ctx, call)
		}
	}
	agent, err = minime.Start(context.Background(), options)
	return err
}

func describe(call minime.ToolCall) report {
	diffs, problems := [][]any{}, []string{}
	for _, diff := range call.Diffs {
		diffs = append(diffs, []any{diff.Path, diff.OldText, diff.NewText})
	}
	if call.Verdict != nil {
		for _, problem := range call.Verdict.Added {
			problems = append(problems, fmt.Sprintf("%s:%d", problem.Path, problem.Line))
		}
	}
	return report{"kind": call.Kind, "diffs": diffs, "errors": problems}
}

func turn(o order, seen report) (err error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	questions, events := make(chan report, 100), []string{}
	decide.Store(func(turnCtx context.Context, call minime.ToolCall) minime.Decision {
		questions <- describe(call)
		switch o.Answer {
		case "throw":
			panic("no idea")
		case "reject":
			return minime.Reject
		case "cancel":
			cancel()
			<-turnCtx.Done()
		}
		return minime.Allow
	})
	var result minime.Result
	defer func() {
		asked := []report{}
		for len(questions) > 0 {
			asked = append(asked, <-questions)
		}
		seen["asked"], seen["events"], seen["text"], seen["stopReason"] = asked, events, result.Text, result.StopReason
	}()
	if o.How == "complete" {
		result, err = agent.Complete(ctx, o.Prompt)
		return err
	}
	for event, err := range agent.Stream(ctx, o.Prompt) {
		switch {
		case err != nil:
			return err
		case event.Type == minime.EventEnd:
			result = event.Result
		case event.Type == minime.EventTool:
			events = append(events, "tool:"+event.Call.Name+" "+event.Call.Status)
		default:
			events = append(events, string(event.Type)+":"+event.Text)
			switch o.How {
			case "abandon":
				return nil
			case "overlap":
				if _, err := agent.Complete(ctx, "Second"); errors.Is(err, minime.ErrBusy) {
					seen["second"] = err.Error()
				}
				cancel()
			case "cancel":
				cancel()
			}
		}
	}
	return nil
}

func crowd(o order, seen report) error {
	texts, failures := make([]string, len(o.Prompts)), make([]error, len(o.Prompts))
	allow := func(context.Context, minime.ToolCall) minime.Decision { return minime.Allow }
	var group sync.WaitGroup
	for i, prompt := range o.Prompts {
		group.Go(func() {
			agent, err := minime.Start(context.Background(), minime.Options{Config: o.Config, Cwd: o.Cwd, OnPermission: allow})
			if failures[i] = err; err == nil {
				defer agent.Close()
				result, err := agent.Complete(context.Background(), prompt)
				texts[i], failures[i] = result.Text, err
			}
		})
	}
	group.Wait()
	seen["texts"] = texts
	return errors.Join(failures...)
}

func main() {
	for orders := json.NewDecoder(os.Stdin); ; {
		var o order
		if orders.Decode(&o) != nil {
			return
		}
		var err error
		seen := report{}
		switch o.Do {
		case "start":
			err = start(o)
		case "turn":
			err = turn(o, seen)
		case "reset":
			err = agent.Reset(context.Background())
		case "close":
			err = agent.Close()
			seen["stderr"] = stderr
		case "crowd":
			err = crowd(o, seen)
		}
		if err != nil {
			seen["error"] = err.Error()
		}
		_ = json.NewEncoder(os.Stdout).Encode(seen)
	}
}
