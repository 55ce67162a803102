package minime

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	lastWordsKept = 20
	closePatience = 5 * time.Second
)

type object = map[string]any

type message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *RequestError
}

// A process is a running mm, spoken to in JSON-RPC.
type process struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	writing sync.Mutex
	lastID  atomic.Int64
	waiting sync.Map // a request's id, as JSON text, to its chan message
	closed  atomic.Bool
	ended   chan struct{}
	exit    *ExitError // set once ended is closed
}

// start runs mm. The receiver gets its requests and notifications in order, and must not block.
func (p *process) start(args []string, receive func(message), onStderr func(string)) error {
	p.cmd, p.ended = exec.Command(cmp.Or(os.Getenv("MM_BIN"), "mm"), args...), make(chan struct{})
	stdin, inErr := p.cmd.StdinPipe()
	stdout, outErr := p.cmd.StdoutPipe()
	stderr, errErr := p.cmd.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return fmt.Errorf("minime: %w", err)
	}
	if err := p.cmd.Start(); err != nil {
		return fmt.Errorf("minime: cannot start mm (%w): put it on the PATH, or set MM_BIN", err)
	}
	p.stdin = stdin

	lastWords := make(chan []string, 1)
	go func() {
		var kept []string
		for line := range lines(stderr) {
			kept = append(kept[max(0, len(kept)+1-lastWordsKept):], line)
			if onStderr != nil {
				onStderr(line)
			}
		}
		lastWords <- kept
	}()
	go func() {
		for line := range lines(stdout) {
			var m message
			if json.Unmarshal([]byte(line), &m) != nil {
				continue // a script that wraps mm may print a line of its own
			}
			if m.Method != "" {
				receive(m)
			} else if response, ok := p.waiting.LoadAndDelete(string(m.ID)); ok {
				response.(chan message) <- m
			}
		}
		words := <-lastWords
		_ = p.cmd.Wait() // ProcessState tells the same
		p.exit = &ExitError{Status: p.cmd.ProcessState.String(), LastWords: words}
		close(p.ended)
	}()
	return nil
}

// send leaves a broken pipe to be reported as the end of the process.
func (p *process) send(m object) {
	m["jsonrpc"] = "2.0"
	p.writing.Lock()
	defer p.writing.Unlock()
	_ = json.NewEncoder(p.stdin).Encode(m)
}

// request sends a request, and returns the function that waits for its result.
func (p *process) request(method string, params object) func(ctx context.Context, result any) error {
	if p.closed.Load() {
		return func(context.Context, any) error { return ErrClosed }
	}
	id, response := p.lastID.Add(1), make(chan message, 1)
	p.waiting.Store(fmt.Sprint(id), response)
	p.send(object{"id": id, "method": method, "params": params})
	return func(ctx context.Context, result any) error {
		var m message
		select {
		case m = <-response:
		case <-ctx.Done():
			return ctx.Err()
		case <-p.ended:
			if len(response) == 0 {
				return p.exit
			}
			m = <-response
		}
		if m.Error != nil {
			return m.Error
		}
		return json.Unmarshal(m.Result, result)
	}
}

func (p *process) close() {
	p.closed.Store(true)
	_ = p.stdin.Close()
	timer := time.AfterFunc(closePatience, func() { _ = p.cmd.Process.Kill() })
	defer timer.Stop()
	<-p.ended
}

// lines has no limit of length, unlike bufio.Scanner: a diff holds whole files.
func lines(r io.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		reader := bufio.NewReader(r)
		for {
			line, _ := reader.ReadString('\n')
			if line == "" || !yield(strings.TrimRight(line, "\r\n")) {
				return
			}
		}
	}
}
