# Any other server that speaks chat completions.
provider: openai-compatible
baseUrl: http://127.0.0.1:4000/v1
# model: NAME                 # else the first that the server lists
# apiKeyEnv: MY_KEY           # the name of the variable, never the key itself
# contextWindow: 32768        # if the server's list of models does not give it
