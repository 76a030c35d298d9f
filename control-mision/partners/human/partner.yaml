# Las personas. El trabajo las espera cuando ningún otro partner puede hacerlo, o en la zona 4 del presupuesto.
# Una tarea se toma con "mision task start" y se entrega con "mision task done".
kind: human
enabled: true
tier: human
description: Una persona del equipo.
