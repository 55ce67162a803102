module minime

go 1.23
