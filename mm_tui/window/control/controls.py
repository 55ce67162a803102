"""The controllers that act on a session, joined to it."""

from mm_tui.window.control.browsing import Browsing
from mm_tui.window.control.onboarding import Onboarding
from mm_tui.window.control.pane_actions import PaneActions
from mm_tui.window.control.session import Session
from mm_tui.window.control.shortcuts import Shortcuts


class Controls:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.browsing, self.pane_actions, self.onboarding = Browsing(session), PaneActions(session), Onboarding(session)
        self.shortcuts = Shortcuts(session, self.browsing)
        session.run_window_command = self.shortcuts.run
        session.on_refreshed = self.onboarding.offer_what_helps
        session.on_answered = self.onboarding.note_missing_server
