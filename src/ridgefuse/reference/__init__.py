"""The engine `paper`: thin adapters on GPy, Emukit and ATHENA, the libraries that the paper used."""
