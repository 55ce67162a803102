package minime

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Options configure an [Agent]. The zero value works.
type Options struct {
	// Config is an agent file. Without one, mm looks for its own.
	Config string
	// Cwd is the project. The default is the current folder.
	Cwd string
	// OnPermission decides on a call; its context ends with the turn.
	// If it is nil or panics, the call is refused.
	OnPermission func(context.Context, ToolCall) Decision
	// OnStderr gets each line of mm's banner, warnings and trail, on a goroutine of its own.
	OnStderr func(line string)
}

// A Decision answers a request for permission.
type Decision int

const (
	Reject Decision = iota
	Allow
)

// A Result is the outcome of one turn.
type Result struct {
	Text string
	// StopReason is end_turn, max_tokens, max_turn_requests, refusal or cancelled.
	StopReason string
}

// An EventType says which fields of an [Event] are set.
type EventType string

const (
	EventText    EventType = "text"    // Text
	EventThought EventType = "thought" // Text
	EventTool    EventType = "tool"    // Call
	EventEnd     EventType = "end"     // Result
)

// An Event is one step of a turn.
type Event struct {
	Type   EventType
	Text   string
	Call   ToolCall
	Result Result
}

// A ToolCall is a call of the model's, as it stands at one moment.
type ToolCall struct {
	ID, Name, Title string
	// Kind is read, search, edit, execute or other.
	Kind string
	// Status is pending, in_progress, completed or failed.
	Status string
	// Input holds the arguments, as the model gave them.
	Input map[string]any
	// Text is what a person would be shown: the reason for asking, the output so far, or the result.
	Text    string
	Diffs   []Diff
	Verdict *Verdict
}

// A Diff is one file before and after a change. OldText is nil for a new file.
type Diff struct {
	Path    string
	OldText *string
	NewText string
}

// A Verdict says what a change does to the errors in the changed files and in their users.
type Verdict struct {
	Summary       string
	Added, Mended []Problem
	// Unchecked says why the two lists may be incomplete.
	Unchecked []string
	// Cautions name the places where the code compiles, and may mean something else.
	Cautions []string
	// Pending is true while a better verdict is coming.
	Pending bool
	// Clean is true only for a final "no new errors" with no doubt.
	Clean bool
	// Tests is the last run of the project's tests on the change, or nil.
	Tests *Tests
}

// Tests is one run of the project's tests.
type Tests struct {
	// Summary is a line such as "tests: 492 passed".
	Summary string
	Command string
	// Failing names the tests that failed.
	Failing []string
}

// A Problem is an error that a language server reports.
type Problem struct {
	Path         string
	Line, Column int
	Message      string
}

var (
	// ErrBusy is returned for a turn that is begun while another runs.
	ErrBusy = errors.New("minime: a turn is still running; wait for it, or cancel it")
	// ErrClosed is returned after [Agent.Close].
	ErrClosed = errors.New("minime: this agent is closed")
)

// A RequestError is a failure that mm reported and survived, such as a model that cannot be reached.
type RequestError struct {
	Code    int
	Message string
}

func (e *RequestError) Error() string { return "minime: " + e.Message }

// An ExitError reports that mm has ended.
type ExitError struct {
	Status    string
	LastWords []string
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("minime: mm ended (%s)\n%s", e.Status, strings.Join(e.LastWords, "\n"))
}
