module minime

go 1.27
