# More requests to tune on, about a real project. The fields are those of shop.yaml, and the answers are model-labelled.
project: cachetools==5.5.2
requests:
  - {ask: "I need the definition of hashkey", found: 'keys.py:\d+:5|def hashkey'}
  - {ask: "jump to TTLCache", found: '__init__.py:\d+:7|class TTLCache'}
  - {ask: "go to lru_cache", found: 'func.py:\d+:5|def lru_cache'}
  - {ask: "open the source of typedkey", found: 'keys.py:\d+:5|def typedkey'}
  - {ask: "LFUCache - which file?", found: '__init__.py:\d+:7|class LFUCache'}
  - {ask: "can you point me at cachedmethod", found: '__init__.py:\d+:5|def cachedmethod'}
  - {ask: "who depends on methodkey?", found: 'def cachedmethod'}
  - {ask: "usages of RRCache please", found: 'func.py:\d+'}
  - {ask: "Is FIFOCache dead code?", found: 'func.py:\d+'}
  - {ask: "I'd like to see everywhere that typedkey gets used", found: 'func.py:\d+'}
  - {ask: "what arguments does ttl_cache accept", found: 'maxsize'}
  - {ask: "explain how to call cached", found: 'lock'}
  - {ask: "Tell me the type of hashkey", found: 'kwargs'}
  - {ask: "what's in cachetools/keys.py", found: '(?s)hashkey.*typedkey'}
  - {ask: "list the functions in cachetools/func.py", found: '(?s)fifo_cache.*ttl_cache'}
  - {ask: "anything wrong with cachetools/keys.py?", found: 'keys.py is clean|keys.py:\d+:\d+  (error|warning)'}
  - {ask: "lint the whole codebase", found: 'project is clean|  (error|warning): '}
  - {ask: "call typedkey typed_key instead", renamed: [typedkey, typed_key]}
  - {ask: "Let's rename RRCache as RandomCache", renamed: [RRCache, RandomCache]}
  - {ask: "replace the name rr_cache with random_cache", renamed: [rr_cache, random_cache]}
  - {ask: "which lines mention deprecated", found: 'deprecated'}
  - {ask: "show me cachetools/keys.py", found: 'hashkey'}
