export * from "minime";
