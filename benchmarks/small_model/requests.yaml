# Requests about the project in shop/, and their model-labelled answers.
#   found:   a pattern that one tool result must match
#   said:    a pattern that the model's last words must match
#   renamed: the old and the new name; the files must differ in just that
tuning:
  - {ask: "Where is add_tax defined?", found: 'pricing.py:4:5', said: 'pricing'}
  - {ask: "Take me to the Cart class.", found: 'cart.py:4:7|^class Cart', said: 'cart\.py|class Cart'}
  - {ask: "which file declares discount", found: 'pricing.py:9:5', said: 'pricing'}
  - {ask: "Who uses add_tax?", found: '(?s)cart.py:12.*invoice.py:11', said: '(?s)(cart|total).*(invoice|shipping)'}
  - {ask: "List all the call sites of discount().", found: 'cart.py:12', said: 'cart|total'}
  - {ask: "Is Cart.total used anywhere?", found: 'invoice.py:7', said: 'invoice'}
  - {ask: "I want to delete TAX_RATE. What depends on it?", found: 'pricing.py:6', said: 'add_tax|pricing'}
  - {ask: "What is the signature of discount?", found: 'percent: int', said: 'percent'}
  - {ask: "What does format_invoice return?", found: '-> str', said: 'str'}
  - {ask: "Show the docs for add_tax.", found: 'gross price', said: 'gross'}
  - {ask: "Give me an outline of cart.py.", found: '(?s)put.*total', said: '(?s)put.*total'}
  - {ask: "Which functions does pricing.py have?", found: '(?s)add_tax.*discount', said: '(?s)add_tax.*discount'}
  - {ask: "Does report.py compile?", found: 'error.*revenue', said: 'revenue'}
  - {ask: "check cart.py for problems", found: 'cart.py is clean', said: '\bno\b|clean|\bnot\b'}
  - {ask: "Are there type errors in this project?", found: 'error.*revenue', said: 'revenue|report'}
  - {ask: "Rename add_tax to with_tax.", renamed: [add_tax, with_tax]}
  - {ask: "shipping should be called postage from now on", renamed: [shipping, postage]}
  - {ask: "Change the name of the class Cart to Basket everywhere.", renamed: [Cart, Basket]}
  - {ask: "Read terms.txt.", found: '30 days', said: '30'}
  - {ask: "Find the TODO comments.", found: 'show the currency', said: 'currency|invoice'}
held_out:
  - {ask: "Locate the definition of format_invoice.", found: 'invoice.py:5:5', said: 'invoice\.py'}
  - {ask: "where does TAX_RATE come from?", found: 'pricing.py:1:1', said: 'pricing'}
  - {ask: "On which line is the function shipping written?", found: 'invoice.py:10:5', said: '10'}
  - {ask: "Show every reference to Cart.", found: 'invoice.py:5', said: 'invoice'}
  - {ask: "What calls discount?", found: 'cart.py:12', said: 'cart|total'}
  - {ask: "find usages of `add_tax`", found: '(?s)cart.py:12.*invoice.py:11', said: '(?s)(cart|total).*(invoice|shipping)'}
  - {ask: "If I change total, which code is affected?", found: 'invoice.py:7', said: 'invoice'}
  - {ask: "Which parameters does add_tax take?", found: 'amount: float', said: 'amount'}
  - {ask: "Tell me the return type of shipping.", found: '-> float', said: 'float'}
  - {ask: "What does the docstring of discount say?", found: 'percentage off', said: 'percentage'}
  - {ask: "What's defined in invoice.py?", found: '(?s)format_invoice.*shipping', said: '(?s)format_invoice.*shipping'}
  - {ask: "list the classes and methods in cart.py", found: '(?s)put.*total', said: '(?s)put.*total'}
  - {ask: "Is anything wrong with report.py?", found: 'error.*revenue', said: 'revenue'}
  - {ask: "Type-check pricing.py, please.", found: 'pricing.py is clean', said: '\bno\b|clean|\bnot\b'}
  - {ask: "Show me the warnings and errors for report.py", found: 'error.*revenue', said: 'revenue'}
  - {ask: "Please rename the function discount to rebate.", renamed: [discount, rebate]}
  - {ask: "Refactor: TAX_RATE -> VAT_RATE", renamed: [TAX_RATE, VAT_RATE]}
  - {ask: "Give format_invoice the new name render_invoice and update its callers.", renamed: [format_invoice, render_invoice]}
  - {ask: "What does terms.txt say about returns?", found: '30 days', said: '30'}
  - {ask: "Which file contains the text 'Thank you'?", found: 'invoice.py:7', said: 'invoice'}
